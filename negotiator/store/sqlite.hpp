// A SQLite connection and its statements. Use each from one thread at a time. Failures throw Error.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace gangway {

// Text is bound and read with its length, so it may hold any bytes.
using SqlValue = std::variant<std::int64_t, std::string_view>;

class Database;

// The rows of one execution. Bound text must outlive it.
class Rows {
 public:
  Rows(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  bool next();
  std::int64_t integer(int column) const;
  std::uint32_t count(int column) const { return static_cast<std::uint32_t>(integer(column)); }
  // Valid until next().
  std::string_view text(int column) const;
  // All columns, each as its own type. Valid until next().
  std::vector<SqlValue> values() const;

 private:
  const Database& database_;
  sqlite3_stmt* statement_;
};

class Database {
 public:
  enum class Access : std::uint8_t { read, write };

  Database(std::string path, Access access);

  // Turns to a rollback journal, without mapping the log's index. It must come before any other call.
  void leaveWriteAheadLog();

  // Any number of statements, without parameters.
  void execute(const std::string& sql);
  // Each `sql` is prepared once, and is known again by its address.
  Rows query(const char* sql, std::initializer_list<SqlValue> parameters = {}) {
    return queryWith(sql, parameters);
  }
  Rows queryWith(const char* sql, std::span<const SqlValue> parameters);
  // The first column of the first row, or 0.
  std::int64_t integer(const char* sql, std::initializer_list<SqlValue> parameters = {});
  void run(const char* sql, std::initializer_list<SqlValue> parameters = {}) {
    query(sql, parameters).next();
  }

  // Commits what `work` did, unless it throws. All its reads see one state.
  void transact(const std::function<void()>& work);
  // Closing then leaves the emptied write-ahead log and its index, so that opening needs no free space.
  void keepLogFiles();
  [[noreturn]] void fail() const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  std::string path_;
  Access access_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace gangway
