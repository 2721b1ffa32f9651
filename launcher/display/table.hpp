// Aligned columns of text. Every cell is made printable, and no line ends in a space.
#pragma once

#include <string>
#include <vector>

#include "launcher/display/terminal.hpp"

namespace gangway {

enum class Align { left, right };

struct Heading {
  Heading(const char* words, Align side = Align::left) : text(words), align(side) {}
  Heading(std::string words, Align side = Align::left) : text(std::move(words)), align(side) {}
  std::string text;
  Align align;
};

struct Cell {
  Cell(const char* words, Colour shade = Colour::plain) : text(words), colour(shade) {}
  Cell(std::string words, Colour shade = Colour::plain) : text(std::move(words)), colour(shade) {}
  std::string text;
  Colour colour;
};

class Table {
 public:
  explicit Table(std::vector<Heading> headings);

  // Missing cells are blank.
  void add(std::vector<Cell> row);
  std::size_t size() const { return rows_.size() - 1; }

  // For standard output. On a terminal the last column is shortened so that lines do not wrap.
  std::string text() const;

 private:
  std::vector<Align> aligns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace gangway
