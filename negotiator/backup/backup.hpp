// A backup is one SQLite file: a store, and a table of the manager's other files (docs/formats.md).
// Everything here blocks, throws Error, and gives the words with which to tell the admin what it did.
#pragma once

#include <string>

#include "core/config/home.hpp"

namespace gangway {

// The pool may be running. It has every change that was acknowledged before the call, or says that it may
// not.
std::string backUp(const Home& home, const std::string& file);

// Reads all of it, and changes nothing.
void checkBackup(const std::string& file);

// The home's negotiators must be stopped. One that leads elsewhere is deposed.
std::string restoreBackup(const Home& home, const std::string& file);

}  // namespace gangway
