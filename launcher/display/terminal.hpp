// Writing for people. Colour appears only on a terminal and never under NO_COLOR. Text that came from a user
// passes through printable() or paint(), so it cannot move the cursor, recolour or reorder a line.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gangway {

enum class Output { standard, error };
enum class Colour { plain, bold, dim, red, green, yellow, blue, magenta, cyan };

// A terminal that understands cursor movement.
bool isTerminal(Output output = Output::standard);

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};
TerminalSize terminalSize(Output output = Output::standard);

// One line: control characters, direction overrides and bytes that are not UTF-8 become escapes such as \x1b.
std::string printable(std::string_view text);
// The same, but newlines and tabs stay.
std::string printableLines(std::string_view text);

// The columns that printable text takes, and its longest start that fits in `columns` with a closing "…".
std::size_t displayWidth(std::string_view text);
std::string shortened(std::string_view text, std::size_t columns);

// printable(text), coloured if `output` shows colour.
std::string paint(Colour colour, std::string_view text, Output output = Output::standard);

// To standard output, as it is. Throws Error if it cannot be written.
void print(std::string_view text);
void printLine(std::string_view text = {});
void flushOutput();

// To standard error, made printable: "gangway: …" and "gangway: warning: …".
void printNote(std::string_view message);
void printWarning(std::string_view message);

}  // namespace gangway
