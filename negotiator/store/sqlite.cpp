#include "negotiator/store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include "core/text/error.hpp"

namespace gangway {

Rows::~Rows() {
  sqlite3_reset(statement_);
  // SQLite requires bound text to last for as long as it is bound.
  sqlite3_clear_bindings(statement_);
}

bool Rows::next() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.fail();
  return result == SQLITE_ROW;
}

std::int64_t Rows::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

std::vector<SqlValue> Rows::values() const {
  std::vector<SqlValue> all;
  for (int column = 0; column < sqlite3_column_count(statement_); ++column) {
    const bool whole = sqlite3_column_type(statement_, column) == SQLITE_INTEGER;
    all.push_back(whole ? SqlValue(integer(column)) : SqlValue(text(column)));
  }
  return all;
}

void Database::Close::operator()(sqlite3* connection) const {
  sqlite3_close(connection);
}

void Database::Close::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

Database::Database(std::string path, Access access) : path_(std::move(path)), access_(access) {
  // The first with the JSON functions built in. A host may have an older one than the build had.
  constexpr int oldestLibrary = 3'038'000;
  if (sqlite3_libversion_number() < oldestLibrary) {
    throw Error(fmt::format("this host has SQLite {}, and Gangway needs 3.38 or later; upgrade libsqlite3",
                            sqlite3_libversion()));
  }
  constexpr int busyMilliseconds = 10'000;
  const int mode = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(path_.c_str(), &connection, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (result != SQLITE_OK) fail();
  sqlite3_busy_timeout(connection, busyMilliseconds);
}

void Database::execute(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

Rows Database::queryWith(const char* sql, std::span<const SqlValue> parameters) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr) !=
        SQLITE_OK) {
      fail();
    }
    statement.reset(prepared);
  }
  int index = 0;
  for (const SqlValue& parameter : parameters) {
    const auto* text = std::get_if<std::string_view>(&parameter);
    const int result = text == nullptr
                           ? sqlite3_bind_int64(statement.get(), ++index, std::get<std::int64_t>(parameter))
                           : sqlite3_bind_text64(statement.get(), ++index, text->empty() ? "" : text->data(),
                                                 text->size(), SQLITE_STATIC, SQLITE_UTF8);
    if (result != SQLITE_OK) fail();
  }
  return {*this, statement.get()};
}

std::int64_t Database::integer(const char* sql, std::initializer_list<SqlValue> parameters) {
  Rows rows = query(sql, parameters);
  return rows.next() ? rows.integer(0) : 0;
}

void Database::transact(const std::function<void()>& work) {
  run(access_ == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    // Some failures have rolled back already, and then this fails harmlessly.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
  // The first to read after a commit writes a mark into the log's index, which blocks on a frozen disk. Being
  // that one spares the other connections. The commit stands even if this fails.
  if (access_ == Access::write)
    sqlite3_exec(connection_.get(), "PRAGMA user_version", nullptr, nullptr, nullptr);
}

void Database::leaveWriteAheadLog() {
  // A connection that has the file to itself keeps the index in its own memory. The last read frees the lock.
  execute(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = TRUNCATE; PRAGMA locking_mode = NORMAL; "
      "PRAGMA user_version");
}

void Database::keepLogFiles() {
  int keep = 1;
  if (sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep) != SQLITE_OK) fail();
}

void Database::fail() const {
  const int code = sqlite3_errcode(connection_.get());
  const char* remedy = "";
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    remedy =
        "; it is left as it is: use \"gangway admin restore\", or move it away to start with an empty queue";
  } else if (code == SQLITE_FULL || code == SQLITE_IOERR) {
    remedy = "; check its disk, and free some space there";
  }
  throw Error(fmt::format("the store {}: {}{}", path_, sqlite3_errmsg(connection_.get()), remedy));
}

}  // namespace gangway
