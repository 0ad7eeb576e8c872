package mpi_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
	"github.com/gpuaccel/gpuaccel/mpi"
)

func TestTheEnvironmentNamesTheLauncher(t *testing.T) {
	for _, c := range []struct {
		variables, library string
		ranks              int
	}{
		{"SLURM_NTASKS=8", "", 0},
		{"SLURM_STEP_NUM_TASKS=1", "", 0},
		{"SLURM_STEP_NUM_TASKS=8", "libmpi.so.40", 8},
		{"SLURM_STEP_NUM_TASKS=8 PMIX_RANK=0", "libmpi.so.40", 8},
		{"SLURM_STEP_NUM_TASKS=2 PMI_SIZE=8", "libmpi.so.12", 8},
		{"SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0", "libmpi.so.40", 1},
	} {
		t.Run(c.variables, func(t *testing.T) {
			for setting := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			library, ranks := mpi.Expected()
			assert.Equal(t, c.library, library)
			assert.Equal(t, c.ranks, ranks)
		})
	}
}

func TestALibraryThatIsNotMPIIsRefused(t *testing.T) {
	if !cuda.Supported {
		t.Skip("this build cannot load MPI")
	}
	for library, want := range map[string]string{t.TempDir() + "/libmpi.so": "GPUACCEL_MPI_LIBRARY: ", "libm.so.6": "is not an MPI"} {
		t.Setenv("GPUACCEL_MPI_LIBRARY", library)
		_, err := mpi.Open()
		assert.ErrorContains(t, err, want)
	}
}

func TestALibraryOfAnotherLauncherIsRefused(t *testing.T) {
	if mpitest.AsRank(t, func() {
		_, err := mpi.Open()
		assert.ErrorContains(t, err, "the launcher started 2 processes")
	}) {
		return
	}
	var mpich, openMPI []mpitest.Launcher
	for _, l := range mpitest.Launchers(t) {
		if l.OpenMPI {
			openMPI = append(openMPI, l)
		} else {
			mpich = append(mpich, l)
		}
	}
	if mpich == nil || openMPI == nil {
		t.Skip("needs both MPICH and Open MPI")
	}
	output, err := mpich[0].Self(t, 1, nil, "-test.run=TestPrintLibrary")
	library := regexp.MustCompile(`library: (.*)`).FindStringSubmatch(output)
	require.NoError(t, err, output)
	require.NotNil(t, library, output)
	foreign := "GPUACCEL_MPI_LIBRARY=" + library[1]
	// MPICH 5 notices by itself, and ends the process before Open can.
	if output, _ := openMPI[0].Self(t, 2, []string{foreign}, "-test.run=TestPrintLibrary"); !strings.Contains(output, "unsupported PMI version") {
		openMPI[0].Rerun(t, 2, foreign)
	}
}

func TestPrintLibrary(t *testing.T) {
	if mpitest.Ranks() == 0 {
		t.Skip("serves another test")
	}
	fmt.Println("library:", open(t).LibraryPath())
}
