// Package mpitest runs tests on real MPI ranks, on this machine's loopback only.
//
// GPUACCEL_TEST_MPIEXEC lists the launchers to use, separated as in PATH; by default they are those on the path.
// Without any, tests skip and say so, except in CI, where they fail.
package mpitest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// Launcher is one installation of MPI.
type Launcher struct {
	Name    string
	OpenMPI bool
	program string
	library string // to load in place of the one that would be found
}

var version = regexp.MustCompile(`\d+\.\d+\.\d+`)

var launchers = sync.OnceValue(func() (found []Launcher) {
	programs := filepath.SplitList(os.Getenv("GPUACCEL_TEST_MPIEXEC"))
	if len(programs) == 0 {
		programs = []string{"mpiexec", "mpiexec.mpich", "mpiexec.openmpi"}
	}
	for _, name := range programs {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		about, _ := exec.Command(program, "--version").Output()
		l := Launcher{program: program}
		switch text := string(about); {
		case strings.Contains(text, "HYDRA"):
			l.Name = "mpich-" + version.FindString(text)
		case strings.Contains(text, "Open MPI") || strings.Contains(text, "OpenRTE"):
			l.Name, l.OpenMPI = "openmpi-"+version.FindString(text), true
		default:
			continue // there is no knowing how to keep it on loopback
		}
		if slices.ContainsFunc(found, func(other Launcher) bool { return other.Name == l.Name }) {
			continue
		}
		found = append(found, l)
		l.Name, l.library = l.Name+"-standard-abi", filepath.Join(filepath.Dir(program), "../lib/libmpi_abi.so.1")
		if _, err := os.Stat(l.library); err == nil {
			found = append(found, l)
		}
	}
	return found
})

// Launchers returns at least one launcher, or ends the test.
func Launchers(t testing.TB) []Launcher {
	t.Helper()
	const absent = "needs MPI: neither MPICH's mpiexec nor Open MPI's was found"
	switch {
	case !cuda.Supported:
		t.Skip("this build cannot load MPI")
	case len(launchers()) == 0 && os.Getenv("CI") != "":
		t.Fatal(absent)
	case len(launchers()) == 0:
		t.Skip(absent)
	}
	return launchers()
}

// loopback keeps each MPI on this machine. Every launcher gets every library's settings, since some tests pair a
// launcher with another's library.
var loopback = []string{
	"UCX_TLS=self,posix,sysv", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo",
	"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_osc=sm", "OMPI_MCA_coll=^hcoll,ucc",
	"OMPI_MCA_oob_tcp_if_include=lo", "PRTE_MCA_prte_if_include=lo",
	"OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_smsc=^cma", // containers often forbid reading another process
	"OMPI_MCA_odls_base_sigkill_timeout=0", // or every failure takes seconds to end
}

// Run starts a program on some ranks, with more variables in its environment, and returns all that they print.
// It fails the test if they hang.
func (l Launcher) Run(t testing.TB, ranks int, environment []string, program ...string) (string, error) {
	t.Helper()
	n := strconv.Itoa(ranks)
	args := []string{"-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1", "-n", n}
	if l.OpenMPI {
		args = []string{"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", n}
		if strings.HasPrefix(l.Name, "openmpi-4") {
			args = append(args, "--mca", "plm", "isolated") // or it insists on having ssh
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, l.program, append(args, program...)...)
	command.Env = slices.Concat(os.Environ(), loopback, []string{"GPUACCEL_MPI_LIBRARY=" + l.library}, environment)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // so that it ends its ranks
	command.WaitDelay = 10 * time.Second
	output, err := command.CombinedOutput()
	require.NoError(t, ctx.Err(), "%d ranks under %s hung:\n%s", ranks, l.Name, output)
	if strings.Contains(string(output), "No network interfaces were found for out-of-band") {
		t.Skipf("%s will not use loopback while there is another interface; run the tests in a network namespace", l.Name)
	}
	return string(output), err
}
