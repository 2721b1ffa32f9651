#include "mpi/exchange/name_service.hpp"

#include "mpi/link/fields.hpp"

namespace gangway::mpi {

void NameService::publish(const std::string& name, const std::string& value, bool once, Done done) {
  ask(Verb::publish, name, value, once, std::move(done));
}

void NameService::lookUp(const std::string& name, bool wait, Done done) {
  ask(Verb::lookUp, name, "", wait, std::move(done));
}

void NameService::unpublish(const std::string& name, Done done) {
  ask(Verb::unpublish, name, "", false, std::move(done));
}

void NameService::ask(Verb verb, const std::string& name, const std::string& value, bool flag, Done done) {
  send_(0, fields(verb, asked_.add(Done(std::move(done))), name, value, flag));
}

void NameService::answer(const Asker& asker, const std::optional<std::string>& value) {
  send_(asker.first, fields(Verb::answer, asker.second, "", value.value_or(""), value.has_value()));
}

void NameService::receive(NodeIndex from, std::string_view message) {
  FieldReader reader(message);
  const auto verb = reader.number<Verb>();
  const Asker asker{from, reader.number()};
  const std::string name(reader.text());
  const std::string value(reader.text());
  const bool flag = reader.number<bool>();
  const auto valueIf = [&value](bool success) { return success ? std::optional(value) : std::nullopt; };
  if (verb == Verb::answer) {
    if (const auto done = asked_.take(asker.second); !done.empty()) done.mapped()(valueIf(flag));
  } else if (verb == Verb::publish) {
    answer(asker, valueIf(entries_.try_emplace(name, Entry{value, flag}).second));
    answerWaiting(name);
  } else if (verb == Verb::unpublish) {
    answer(asker, valueIf(entries_.erase(name) > 0));
  } else if (flag || entries_.contains(name)) {
    waiting_.emplace(name, asker);
    answerWaiting(name);
  } else {
    answer(asker, std::nullopt);
  }
}

void NameService::answerWaiting(const std::string& name) {
  while (entries_.contains(name) && waiting_.contains(name)) {
    answer(waiting_.extract(waiting_.lower_bound(name)).mapped(), entries_[name].value);
    if (entries_[name].once) entries_.erase(name);
  }
}

}  // namespace gangway::mpi
