// The answers under /portal/ that pages need beyond the API: surveys, rank maps and output. Each is made from
// the API's answers to the visitor, on a thread of its own, since it parses XML.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "core/portal/web_server.hpp"
#include "core/survey/survey_json.hpp"
#include "core/transport/worker.hpp"
#include "negotiator/portal/sessions.hpp"

namespace gangway::portal {

// One request to the API in a visitor's name. Both it and the answer run on the loop.
using ApiCall = std::function<void(const PortalUser&, const HttpRequest&, std::function<void(HttpResponse)>)>;

// Bytes that are not UTF-8 become U+FFFD.
HttpResponse jsonResponse(const nlohmann::json& json);

// Runs `body`, and replies with whatever it throws.
void answering(const WebReply& reply, const std::function<void()>& body);

class Views {
 public:
  Views(Loop& loop, ApiCall api) : api_(std::move(api)), worker_(loop) {}

  // Throws ApiError.
  void show(const PortalUser& visitor, const Target& target, const WebReply& reply);

 private:
  using Maker = std::function<nlohmann::json(const std::vector<nlohmann::json>& answers)>;

  // GETs each of `targets` in turn, and replies with what `make` makes of the answers, or with the first
  // error.
  void gather(const PortalUser& visitor, std::vector<std::string> targets, const WebReply& reply, Maker make,
              std::vector<std::string> bodies = {});

  ApiCall api_;
  // The worker's alone.
  SurveyReader surveys_;
  Worker worker_;
};

}  // namespace gangway::portal
