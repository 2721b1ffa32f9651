#include "launcher/display/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <optional>

#include "core/text/error.hpp"

namespace gangway {
namespace {

int descriptorOf(Output output) {
  return output == Output::standard ? STDOUT_FILENO : STDERR_FILENO;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

struct Character {
  // Absent for a byte that starts no valid UTF-8 sequence.
  std::optional<char32_t> code;
  std::size_t bytes = 1;
};

Character firstCharacter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < bytes) return {};
  char32_t code = lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return {};
    code = code << 6 | static_cast<char32_t>(next & 0x3F);
  }
  constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  if (code < smallest.at(bytes) || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, bytes};
}

bool isControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escaped(std::string_view text, bool keepLines) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = firstCharacter(text);
    if (code && (!isControl(*code) || (keepLines && (*code == '\n' || *code == '\t')))) {
      result += text.substr(0, bytes);
    } else if (code == U'\n' || code == U'\t' || code == U'\r') {
      result += code == U'\n' ? "\\n" : code == U'\t' ? "\\t" : "\\r";
    } else if (bytes == 1) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(*code));
    }
    text.remove_prefix(bytes);
  }
  return result;
}

std::size_t widthOf(const Character& character) {
  if (character.bytes == 1) return 1;
  // The process stays in the C locale, so that numbers read and print alike everywhere.
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(unicode);
  const int width = ::wcwidth(static_cast<wchar_t>(*character.code));
  ::uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

void printToError(const std::string& label, std::string_view message) {
  std::fflush(stdout);
  const char* erase = isTerminal(Output::error) ? "\r\x1b[K" : "";
  std::fputs(fmt::format("{}{}: {}{}\n", erase, program_invocation_short_name, label, printableLines(message))
                 .c_str(),
             stderr);
}

}  // namespace

bool isTerminal(Output output) {
  const auto probe = [](Output which) {
    return ::isatty(descriptorOf(which)) == 1 && variable("TERM") != "dumb";
  };
  static const std::array<bool, 2> answers{probe(Output::standard), probe(Output::error)};
  return answers.at(static_cast<std::size_t>(output));
}

TerminalSize terminalSize(Output output) {
  winsize size{};
  if (::ioctl(descriptorOf(output), TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return {};
  return {size.ws_col, size.ws_row};
}

std::string printable(std::string_view text) {
  return escaped(text, false);
}

std::string printableLines(std::string_view text) {
  return escaped(text, true);
}

std::size_t displayWidth(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character character = firstCharacter(text);
    width += widthOf(character);
    text.remove_prefix(character.bytes);
  }
  return width;
}

std::string shortened(std::string_view text, std::size_t columns) {
  if (displayWidth(text) <= columns) return std::string(text);
  std::size_t end = 0;
  for (std::size_t width = 1;;) {
    const Character character = firstCharacter(text.substr(end));
    width += widthOf(character);
    if (width > columns) return std::string(text.substr(0, end)) + "…";
    end += character.bytes;
  }
}

std::string paint(Colour colour, std::string_view text, Output output) {
  if (colour == Colour::plain || !isTerminal(output) || !variable("NO_COLOR").empty()) return printable(text);
  constexpr std::array codes{0, 1, 2, 31, 32, 33, 34, 35, 36};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), printable(text));
}

void print(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw systemError("cannot write to standard output");
  }
}

void printLine(std::string_view text) {
  print(text);
  print("\n");
}

void flushOutput() {
  if (std::fflush(stdout) != 0) throw systemError("cannot write to standard output");
}

void printNote(std::string_view message) {
  printToError("", message);
}

void printWarning(std::string_view message) {
  printToError(paint(Colour::yellow, "warning: ", Output::error), message);
}

}  // namespace gangway
