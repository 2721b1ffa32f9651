// gangway-setup: what `gangway pool init`, `token` and `join` run.
#include "launcher/frame/program.hpp"
#include "launcher/pool/setup_program.hpp"
#include "launcher/setup/verbs.hpp"

int main(int argc, char** argv) {
  using namespace gangway;
  static constexpr Verb verbs[] = {{"init", initSummary, setup::init, "Commands:"},
                                   {"token", tokenSummary, setup::token},
                                   {"join", joinSummary, setup::join}};
  return runProgram(
      [&] { return dispatch("gangway pool", "Sets up a pool's hosts.", verbs, {argv + 1, argv + argc}); });
}
