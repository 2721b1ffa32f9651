#include "mpi/watch/survey_tree.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include "core/wire/archive.hpp"

namespace gangway::watch {
namespace {

constexpr std::size_t fanOut = 16;
// What a node may take beyond the question's span, and what each step down the tree adds.
constexpr Duration lookTimeout{8'000};
constexpr Duration stepTimeout{2'000};

// A question on its way down, or the views on their way up.
struct SurveyMessage {
  std::uint64_t id = 0;
  std::optional<Question> question;
  SurveyTree::Views views;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & id & question & views;
  }
};

}  // namespace

void SurveyTree::ask(const Question& question, std::function<void(Views)> done) {
  begin(++asked_, question, std::move(done));
}

void SurveyTree::receive(mpi::NodeIndex from, std::string_view message) {
  auto [id, question, views] = wire::unpack<SurveyMessage>(message);
  if (!question) return add(id, from, std::move(views));
  begin(id, *question, [this, from, round = id](Views gathered) {
    send_(from, wire::pack(SurveyMessage{round, std::nullopt, std::move(gathered)}));
  });
}

void SurveyTree::begin(std::uint64_t id, const Question& question, std::function<void(Views)> done) {
  Round& round = rounds_.try_emplace(id, loop_).first->second;
  round.done = std::move(done);
  round.awaited.insert(self_);
  const std::size_t first = self_ * fanOut + 1;
  for (std::size_t child = first; child < std::min(first + fanOut, nodes_); ++child) {
    round.awaited.insert(static_cast<mpi::NodeIndex>(child));
    send_(static_cast<mpi::NodeIndex>(child), wire::pack(SurveyMessage{id, question}));
  }
  Duration timeout = question.span + lookTimeout;
  for (std::size_t below = first; below < nodes_; below = below * fanOut + 1) timeout += stepTimeout;
  round.timeout.after(timeout, [this, id] { end(id); });
  look_(question, [this, id](inspection::NodeView view) { add(id, self_, {std::move(view)}); });
}

void SurveyTree::add(std::uint64_t id, mpi::NodeIndex from, Views views) {
  const auto round = rounds_.find(id);
  if (round == rounds_.end() || round->second.awaited.erase(from) == 0) return;
  std::ranges::move(views, std::back_inserter(round->second.views));
  if (round->second.awaited.empty()) end(id);
}

void SurveyTree::end(std::uint64_t id) {
  const auto round = rounds_.extract(id);
  round.mapped().done(std::move(round.mapped().views));
}

}  // namespace gangway::watch
