package mpi_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
	"github.com/gpuaccel/gpuaccel/mpi"
)

func open(t testing.TB) *mpi.World {
	t.Helper()
	world, err := mpi.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := world.Close(); err != nil {
			t.Error(err)
		}
	})
	return world
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func message(rank, length int) []byte {
	content := make([]byte, length)
	for i := range content {
		content[i] = byte(i%251 + rank)
	}
	return content
}

func checkGather(t *testing.T, world *mpi.World, lengths ...int) {
	t.Helper()
	got, err := world.AllGather(message(world.Rank(), lengths[world.Rank()]))
	if err != nil || len(got) != world.Size() {
		t.Fatal(len(got), err)
	}
	for rank := range got {
		if !bytes.Equal(got[rank], message(rank, lengths[rank])) {
			t.Errorf("lengths %v: rank %d has the wrong message from rank %d", lengths, world.Rank(), rank)
		}
	}
}

func checkSum(t *testing.T, world *mpi.World, length int) {
	t.Helper()
	term := func(i int) int64 { return int64(i-3)<<33 + 1 }
	values := make([]int64, length)
	for i := range values {
		values[i] = term(i) * int64(world.Rank()+1)
	}
	if err := world.AllSum(values); err != nil {
		t.Fatal(err)
	}
	for i, got := range values {
		if want := term(i) * int64(world.Size()*(world.Size()+1)/2); got != want {
			t.Fatalf("sum %d of %d is %d, want %d", i, length, got, want)
		}
	}
}

func TestRanksExchange(t *testing.T) {
	mpitest.Each(t, []int{1, 2, 3}, func() {
		mpi.ShrinkStagingBuffer()
		world := open(t)
		if world.Size() != mpitest.Ranks() || world.LocalRank() != world.Rank() || world.LocalSize() != world.Size() {
			t.Fatalf("rank %d of %d, and %d on this machine", world.Rank(), world.Size(), world.LocalRank())
		}
		if world.HasStandardABI() != strings.Contains(world.LibraryPath(), "libmpi_abi") {
			t.Errorf("%s was taken for another ABI", world.LibraryPath())
		}
		for _, lengths := range [][]int{{0, 0, 0}, {1, 0, 7}, {496, 497, 495}, {10000, 0, 5000}, {0, 4592, 4593}} {
			checkGather(t, world, lengths...)
		}
		for _, length := range []int{0, 1, 62, 63, 512, 1300} {
			checkSum(t, world, length)
		}
		_, err := mpi.Open()
		wantError(t, err, "already open")

		if world.Size() > 1 {
			wantError(t, world.AllSum(make([]int64, 100*world.Rank())), "rank 0 gave 0 values and rank 1 gave 100")
			if world.Rank() == 0 {
				err = world.AllSum(nil)
			} else {
				_, err = world.AllGather(nil)
			}
			wantError(t, err, "some ranks called AllGather")
			checkSum(t, world, 100)
		}

		defer func() {
			if _, ok := recover().(runtime.Error); !ok {
				t.Error("a nil dereference did not panic")
			}
		}()
		t.Log((*mat.Dense)(nil).Dims())
	})
}

func TestMessagesPast32Bits(t *testing.T) {
	if os.Getenv("GPUACCEL_TEST_LONG") == "" {
		t.Skip("needs 12 GB; set GPUACCEL_TEST_LONG=1")
	}
	mpitest.Each(t, []int{2}, func() {
		world := open(t)
		checkGather(t, world, 1<<31+1000, 5)
		runtime.GC()
		checkSum(t, world, 1<<28+1000)
	})
}

func TestARankThatLeavesEndsTheOthers(t *testing.T) {
	mpitest.Each(t, []int{3}, func() {
		world := open(t)
		if world.Rank() != 1 {
			wantError(t, world.AllSum(make([]int64, 1000)), "rank 1 has left")
			_, err := world.AllGather(nil)
			wantError(t, err, "rank 1 has left")
		}
		if err := world.Close(); err != nil {
			t.Error(err)
		}
		wantError(t, world.AllSum(nil), "not open")
		_, err := mpi.Open()
		wantError(t, err, "cannot start again")
	})
}

func TestAFailureOfMPIIsReturned(t *testing.T) {
	if mpitest.Ranks() > 0 {
		world, err := mpi.Open()
		if err != nil {
			t.Fatal(err)
		}
		fmt.Printf("%v\n%v\n%v\n", world.Misuse(), world.AllSum(nil), world.Close())
		return
	}
	for _, l := range mpitest.Launchers(t) {
		t.Run(l.Name, func(t *testing.T) {
			output, _ := l.Self(t, 1, nil, "-test.run=TestAFailureOfMPIIsReturned") // a launcher may complain of MPI left running
			for _, want := range []string{"Misuse: MPI_Allgather: ", "count", "AllSum: MPI_Allgather: ", "Close: MPI was left running"} {
				if !strings.Contains(output, want) {
					t.Errorf("%s: no %q in:\n%s", l.Name, want, output)
				}
			}
		})
	}
}

func TestAProgramThatHasStartedMPIKeepsIt(t *testing.T) {
	mpitest.Each(t, []int{2}, func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		finalise, err := mpi.StartAsProgram()
		if err != nil {
			t.Fatal(err)
		}
		t.Setenv("GPUACCEL_MPI_LIBRARY", "")
		first := open(t)
		checkSum(t, first, 100)
		if err := first.Close(); err != nil {
			t.Fatal(err)
		}
		second := open(t)
		checkGather(t, second, 1000, 3)
		if err := finalise(); err != nil {
			t.Error(err)
		}
		wantError(t, second.AllSum(nil), "the program has finalised MPI")
	})
}

func TestAProcessWithoutALauncherIsOneRank(t *testing.T) {
	t.Setenv("GPUACCEL_MPI_LIBRARY", "")
	if !cuda.Supported {
		if _, err := mpi.Open(); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("a build that cannot load MPI gave %v", err)
		}
		return
	}
	world := open(t)
	if got := []int{world.Rank(), world.Size(), world.LocalRank(), world.LocalSize()}; !slices.Equal(got, []int{0, 1, 0, 1}) {
		t.Errorf("rank and size, in all and on this machine, are %v", got)
	}
	checkGather(t, world, 1000)
	checkSum(t, world, 1000)
	wantError(t, new(mpi.World).AllSum(nil), "not open")
}
