"""Debian's GROMACS and OpenFOAM, each as one plain batch script, beside the same script under mpirun alone."""

import unittest

from batch_pool import BatchTest
from mpi_programs import needed

# Eight whole boxes of water, so that no molecules overlap. -reprod, fixed load and a fixed seed make two runs agree to the last bit.
GROMACS = """
    set -e
    printf '#include "oplsaa.ff/forcefield.itp"\\n#include "oplsaa.ff/spce.itp"\\n[ system ]\\nwater\\n[ molecules ]\\n' > water.top
    printf '%s\\n' nsteps=20 dt=0.002 nstenergy=5 nstcalcenergy=5 coulombtype=reaction-field rcoulomb=0.8 rvdw=0.8 \\
        gen-vel=yes gen-seed=7 ld-seed=7 > water.mdp
    gmx_mpi solvate -cs spc216 -box 3.72412 -p water.top -o water.gro
    gmx_mpi grompp -f water.mdp -c water.gro -p water.top -o water.tpr
    mpirun -np 4 gmx_mpi mdrun -deffnm water -c final.gro -ntomp 1 -reprod -dlb no
    echo Potential | gmx_mpi energy -f water.edr -o potential.xvg
    grep -v '^#' potential.xvg | cat - final.gro > result
    grep -q 'Using 4 MPI processes' water.log
    """

# A square of fluid under a moving lid.
OPENFOAM = """
    set -e
    export WM_PROJECT_DIR=/usr/share/openfoam
    mkdir 0 constant system
    file() { { echo "FoamFile { version 2.0; format ascii; class $2; object ${1#*/}; }"; cat; } > $1; }
    file system/blockMeshDict dictionary <<< 'vertices ((0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 1) (1 0 1) (1 1 1) (0 1 1));
        blocks (hex (0 1 2 3 4 5 6 7) (12 12 1) simpleGrading (1 1 1)); edges ();
        boundary (lid { type wall; faces ((3 7 6 2)); } walls { type wall; faces ((0 4 7 3) (2 6 5 1) (1 5 4 0)); });'
    file system/controlDict dictionary <<< 'startFrom startTime; startTime 0; stopAt endTime; endTime 0.1; deltaT 0.02;
        writeControl timeStep; writeInterval 5; writePrecision 15;'
    file system/decomposeParDict dictionary <<< 'numberOfSubdomains 4; method simple; coeffs { n (2 2 1); }'
    file system/fvSchemes dictionary <<< 'ddtSchemes { default Euler; } gradSchemes { default Gauss linear; }
        divSchemes { default Gauss linear; } laplacianSchemes { default Gauss linear orthogonal; }
        interpolationSchemes { default linear; } snGradSchemes { default orthogonal; }'
    file system/fvSolution dictionary <<< 'solvers { "p.*" { solver PCG; preconditioner DIC; tolerance 1e-4; }
        U { solver smoothSolver; smoother symGaussSeidel; tolerance 1e-4; } } PISO { nCorrectors 1; pRefCell 0; pRefValue 0; }'
    file constant/transportProperties dictionary <<< 'nu 0.02;'
    file 0/p volScalarField <<< 'dimensions [0 2 -2 0 0 0 0]; internalField uniform 0;
        boundaryField { "(lid|walls)" { type zeroGradient; } defaultFaces { type empty; } }'
    file 0/U volVectorField <<< 'dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0);
        boundaryField { lid { type fixedValue; value uniform (1 0 0); } walls { type noSlip; } defaultFaces { type empty; } }'
    blockMesh
    decomposePar
    mpirun -np 4 icoFoam -parallel
    reconstructPar
    cat 0.1/U 0.1/p > result
    """


class Applications(BatchTest):
    def compare(self, script: str) -> None:
        self.batch("mkdir batch; cd batch\n" + script, timeout=200)
        self.alice.run("bash", "-c", "mkdir plain; cd plain\n" + script, env={"OMPI_MCA_rmaps_base_oversubscribe": "1"}, timeout=200)
        self.assertGreater(self.alice.read("plain/result").count("\n"), 200)
        self.assertEqual(self.alice.read("batch/result"), self.alice.read("plain/result"))
        self.assertEqual([(step["ranks"], step["nodes"]) for step in self.alice.json("history", "--steps", self.job)], [(4, "n[1-2]")])

    def test_gromacs(self):
        needed("gmx_mpi")
        self.compare(GROMACS)

    def test_openfoam(self):
        needed("icoFoam")
        self.compare(OPENFOAM)


if __name__ == "__main__":
    unittest.main()
