"""A real application, as Debian builds it."""

import re
import shutil
import unittest

from pool import PoolTest

# A small block of Lennard-Jones solid that is heated.
INPUT = """
    units lj
    lattice fcc 0.9
    region cube block 0 6 0 6 0 6
    create_box 1 cube
    create_atoms 1 box
    mass * 1
    pair_style lj/cut 2.2
    pair_coeff * * 1 1
    velocity all create 2.0 4711 loop geom
    fix move all nve
    thermo 20
    run 60
    """


def thermodynamics(output):
    return re.search(r"^ *Step .*?(?=^Loop time of \S+ on 4 procs)", output, re.MULTILINE | re.DOTALL)[0].splitlines()


@unittest.skipUnless(shutil.which("lmp"), "LAMMPS is not installed")
class Lammps(PoolTest):
    POOL = ["--nodes", "4", "--cpus", "1"]

    def test_four_nodes_give_the_same_thermodynamics_as_mpirun(self):
        self.pool.write("in.heat", INPUT)
        command = ["lmp", "-in", "in.heat", "-log", "none"]
        expected = thermodynamics(self.pool.run("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", 4, *command).stdout)
        self.assertEqual(len(expected), 5)
        self.assertEqual(thermodynamics(self.pool.gangway("run", "-N", 4, "--", *command).stdout), expected)


if __name__ == "__main__":
    unittest.main()
