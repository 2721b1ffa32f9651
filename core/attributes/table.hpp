// What is known of each built-in attribute: its type, its default, and who may write it when. Any other name
// is the user's own. Lookups ignore letter case.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/attributes/name.hpp"
#include "core/classad/ad.hpp"

namespace gangway::attr {

// Each may write what all the later ones may.
enum class Writer : std::uint8_t {
  queue,   // the negotiator; a submitted value is dropped
  submit,  // whoever describes the job, once
  owner,   // an edit by the job's owner or an admin
  job,     // the running job, with condor_chirp
};

struct Facts {
  enum Trait : unsigned {
    // The value must be a literal. The negotiator reads it even while it holds a job for what its expressions
    // cost.
    plain = 1U << 0,
    // The running attempt's transfers rest on it, so it changes only between attempts.
    files = 1U << 1,
    // Every job's ad has it, with the default if nothing else.
    shown = 1U << 2,
    // The value changes by itself while the job runs.
    measured = 1U << 3,
    // A duration, which a user may write with units.
    seconds = 1U << 4,
    // A submit file that sets it with +Name is refused.
    reserved = 1U << 5,
  };

  Name name;
  // The least trusted that may write it.
  Writer writer = Writer::queue;
  unsigned traits = 0;
  // A literal's text, or empty.
  std::string_view byDefault;

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

std::span<const Facts> jobTable();
std::span<const Facts> nodeTable();

// Null unless it is a built-in attribute of jobs.
const Facts* factsOf(std::string_view name);
bool hasTrait(std::string_view name, Facts::Trait trait);

bool mayWrite(Writer writer, std::string_view name);
// Nothing if it may. Otherwise the cause and the remedy.
std::optional<std::string> whyNotWritable(Writer writer, std::string_view name);

// The `shown` attributes. A queued cluster's ad lies over this one, so they are neither stored nor sent.
const std::shared_ptr<const classad::Ad>& jobDefaults();
// Whether an entry of Ad::attributes() shows through from there.
bool isJobDefault(const classad::Attribute& attribute);

}  // namespace gangway::attr
