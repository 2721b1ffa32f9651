// The tables of squeue and sinfo, whose columns --format and --Format choose.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "launcher/sbatch/flags.hpp"

namespace gangway::slurm {

struct FieldName {
  // For --format, or 0.
  char letter;
  // For --Format, in any letter case.
  const char* name;
  const char* header;
};

template <class Row>
struct Field {
  FieldName name;
  std::string (*text)(const Row&);
};

template <class Row>
std::vector<FieldName> namesOf(std::span<const Field<Row>> fields) {
  std::vector<FieldName> names;
  for (const Field<Row>& field : fields) names.push_back(field.name);
  return names;
}

class Format {
 public:
  // Reads a --format such as "%.18i %j", or a --Format such as "jobid:.18,name". Throws UsageError.
  Format(const Option& option, std::vector<FieldName> fields);

  // Indexes into the fields, in the order of the columns.
  std::vector<std::size_t> fields() const;
  // Widens the columns whose format has # for a width, so that they hold this line and the header.
  void fit(const std::function<std::string(std::size_t field)>& text);

  std::string header() const;
  std::string line(const std::function<std::string(std::size_t field)>& text) const;

 private:
  struct Column {
    std::size_t field = 0;
    // 0 for as wide as the text.
    std::size_t width = 0;
    bool fitted = false;
    bool right = false;
    std::string suffix;
  };

  void readLetters(const Option& option);
  void readNames(const Option& option);

  std::vector<FieldName> fields_;
  std::string prefix_;
  std::vector<Column> columns_;
};

// A key of --sort, such as "-t".
struct SortKey {
  std::size_t field = 0;
  bool descending = false;
};
// Throws UsageError.
std::vector<SortKey> sortKeysOf(const Option& sort, const std::vector<FieldName>& fields);
// Numbers within the texts count by their value, so that 9:59 comes before 10:00.
bool comesBefore(const std::vector<SortKey>& keys, const std::function<std::string(std::size_t)>& a,
                 const std::function<std::string(std::size_t)>& b);

// The line with the date that --long prints first.
std::string dateLine();

}  // namespace gangway::slurm
