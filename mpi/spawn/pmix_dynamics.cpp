// The PMIx server's part in MPI_Comm_spawn, MPI_Comm_connect and published names. The callbacks run on
// libpmix's thread.
#include <memory>
#include <span>

#include "core/text/strings.hpp"
#include "mpi/spawn/pmix_callbacks.hpp"

namespace gangway::mpi::pmix {
namespace {

using InfoSpan = std::span<const pmix_info_t>;

constexpr char stringMark = 's';
constexpr char bytesMark = 'b';

std::vector<std::string> textsOfList(char* const* list) {
  std::vector<std::string> texts;
  for (; list != nullptr && *list != nullptr; ++list) texts.emplace_back(*list);
  return texts;
}

const pmix_value_t* valueAmong(InfoSpan infos, std::string_view key) {
  for (const pmix_info_t& info : infos) {
    if (key == info.key) return &info.value;
  }
  return nullptr;
}

std::string textAmong(InfoSpan infos, std::string_view key) {
  const pmix_value_t* value = valueAmong(infos, key);
  return value != nullptr && value->type == PMIX_STRING && value->data.string != nullptr ? value->data.string
                                                                                         : "";
}

// Has `act` called on the loop with the events of the caller's namespace, or else `refuse`.
template <class Act, class Refuse>
pmix_status_t withEventsOf(const pmix_proc_t* caller, Act act, const Refuse& refuse) {
  server().loop->post([name = std::string(caller->nspace), act = std::move(act), refuse] {
    const RankEvents* events = server().handlers.eventsOf(name);
    events != nullptr ? act(*events) : refuse(std::nullopt);
  });
  return PMIX_SUCCESS;
}

Answer statusThrough(pmix_op_cbfunc_t callback, void* context, pmix_status_t failure) {
  return
      [=](const std::optional<std::string>& answer) { callback(answer ? PMIX_SUCCESS : failure, context); };
}

pmix_status_t meet(const char* purpose, std::span<const pmix_proc_t> processes, pmix_op_cbfunc_t callback,
                   void* context) {
  server().loop->post([purpose, all = processesAmong(processes),
                       done = statusThrough(callback, context, PMIX_ERR_NOT_FOUND)] {
    server().handlers.fence(purpose, all, "", done);
  });
  return PMIX_SUCCESS;
}

}  // namespace

pmix_status_t onSpawn(const pmix_proc_t* caller, const pmix_info_t* jobInfo, std::size_t infoCount,
                      const pmix_app_t* apps, std::size_t appCount, pmix_spawn_cbfunc_t callback,
                      void* context) {
  SpawnCall call;
  const auto addPlaces = [&call](InfoSpan infos) {
    if (const std::string directory = textAmong(infos, PMIX_WDIR); !directory.empty())
      call.directory = directory;
    for (std::string& host : split(textAmong(infos, PMIX_HOST), ",")) call.hosts.push_back(std::move(host));
  };
  for (const pmix_app_t& app : std::span(apps, appCount)) {
    if (app.cmd == nullptr || app.maxprocs < 1) return PMIX_ERR_BAD_PARAM;
    steps::Program program{textsOfList(app.argv), static_cast<std::uint32_t>(app.maxprocs)};
    if (program.command.empty()) program.command.emplace_back();
    program.command.front() = app.cmd;
    call.programs.push_back(std::move(program));
    for (std::string& entry : textsOfList(app.env)) call.environment.push_back(std::move(entry));
    if (app.cwd != nullptr) call.directory = app.cwd;
    addPlaces({app.info, app.ninfo});
  }
  addPlaces({jobInfo, infoCount});
  const Answer done = [callback, context](const std::optional<std::string>& name) {
    callback(name ? PMIX_SUCCESS : PMIX_ERR_JOB_FAILED_TO_LAUNCH, processOf(name.value_or(""), 0).nspace,
             context);
  };
  return withEventsOf(
      caller, [rank = caller->rank, call, done](const RankEvents& events) { events.spawn(rank, call, done); },
      done);
}

pmix_status_t onConnect(const pmix_proc_t* processes, std::size_t count, const pmix_info_t*, std::size_t,
                        pmix_op_cbfunc_t callback, void* context) {
  return meet("connect", {processes, count}, callback, context);
}

pmix_status_t onDisconnect(const pmix_proc_t* processes, std::size_t count, const pmix_info_t*, std::size_t,
                           pmix_op_cbfunc_t callback, void* context) {
  return meet("disconnect", {processes, count}, callback, context);
}

// MPI libraries publish one value at a time, which is kept behind a letter for its type. All else in `infos`
// is a directive.
pmix_status_t onPublish(const pmix_proc_t* caller, const pmix_info_t* infos, std::size_t count,
                        pmix_op_cbfunc_t callback, void* context) {
  std::vector<std::string> keys;
  std::string value;
  for (const pmix_info_t& info : InfoSpan(infos, count)) {
    if (std::string_view(info.key).starts_with("pmix.")) continue;
    if (info.value.type == PMIX_STRING) {
      value = stringMark + textAmong({&info, 1}, info.key);
    } else if (info.value.type == PMIX_BYTE_OBJECT) {
      value = bytesMark + std::string(info.value.data.bo.bytes, info.value.data.bo.size);
    } else {
      return PMIX_ERR_NOT_SUPPORTED;
    }
    keys.emplace_back(info.key);
  }
  if (keys.size() != 1) return PMIX_ERR_NOT_SUPPORTED;
  const pmix_value_t* persistence = valueAmong({infos, count}, PMIX_PERSISTENCE);
  const bool once = persistence != nullptr && persistence->data.persist == PMIX_PERSIST_FIRST_READ;
  const Answer done = statusThrough(callback, context, PMIX_ERR_DUPLICATE_KEY);
  return withEventsOf(
      caller,
      [key = keys.front(), value, once, done](const RankEvents& events) {
        events.names->publish(key, value, once, done);
      },
      done);
}

pmix_status_t onLookUp(const pmix_proc_t* caller, char** keys, const pmix_info_t* infos, std::size_t count,
                       pmix_lookup_cbfunc_t callback, void* context) {
  const std::vector<std::string> names = textsOfList(keys);
  if (names.size() != 1) return PMIX_ERR_NOT_SUPPORTED;
  const Answer done = [process = *caller, key = names.front(), callback,
                       context](std::optional<std::string> value) {
    if (value.value_or("").empty()) return callback(PMIX_ERR_NOT_FOUND, nullptr, 0, context);
    pmix_pdata_t found{.proc = process, .value = {.type = PMIX_STRING}};
    key.copy(found.key, PMIX_MAX_KEYLEN);
    found.value.data.string = value->data() + 1;
    if (value->front() == bytesMark) {
      found.value.type = PMIX_BYTE_OBJECT;
      found.value.data.bo = {value->data() + 1, value->size() - 1};
    }
    callback(PMIX_SUCCESS, &found, 1, context);
  };
  const bool wait = valueAmong({infos, count}, PMIX_WAIT) != nullptr;
  return withEventsOf(
      caller,
      [key = names.front(), wait, done](const RankEvents& events) { events.names->lookUp(key, wait, done); },
      done);
}

pmix_status_t onUnpublish(const pmix_proc_t* caller, char** keys, const pmix_info_t*, std::size_t,
                          pmix_op_cbfunc_t callback, void* context) {
  const std::vector<std::string> names = textsOfList(keys);
  if (names.size() != 1) return PMIX_ERR_NOT_SUPPORTED;
  const Answer done = statusThrough(callback, context, PMIX_ERR_NOT_FOUND);
  return withEventsOf(
      caller, [key = names.front(), done](const RankEvents& events) { events.names->unpublish(key, done); },
      done);
}

}  // namespace gangway::mpi::pmix
