// The verbs of `gangway`, each in the file of its name. Each declares its options, parses, acts, and returns
// the exit status. main.cpp lists them.
#pragma once

#include "launcher/frame/command_line.hpp"

namespace gangway::verbs {

int submit(CommandLine& line);
int batch(CommandLine& line);
int run(CommandLine& line);
int shell(CommandLine& line);
int exec(CommandLine& line);
int signal(CommandLine& line);
int dag(CommandLine& line);
int wait(CommandLine& line);
int logs(CommandLine& line);
int rm(CommandLine& line);
int hold(CommandLine& line);
int release(CommandLine& line);
int requeue(CommandLine& line);
int retry(CommandLine& line);
int edit(CommandLine& line);

int q(CommandLine& line);
int history(CommandLine& line);
int why(CommandLine& line);
int inspect(CommandLine& line);
int status(CommandLine& line);
int queues(CommandLine& line);
int usage(CommandLine& line);
int userprio(CommandLine& line);
int topology(CommandLine& line);
int probe(CommandLine& line);
int portal(CommandLine& line);

int pool(CommandLine& line);
int admin(CommandLine& line);
int drain(CommandLine& line);
int resume(CommandLine& line);
int reserve(CommandLine& line);

int adminBackup(CommandLine& line);
int adminRestore(CommandLine& line);
int adminCheck(CommandLine& line);
int adminBar(CommandLine& line);
int adminUnbar(CommandLine& line);
int adminHosts(CommandLine& line);
int adminRevoke(CommandLine& line);
int adminReplaceAuthority(CommandLine& line);
int adminReload(CommandLine& line);

int scale(CommandLine& line);
int simulate(CommandLine& line);
int eval(CommandLine& line);

}  // namespace gangway::verbs
