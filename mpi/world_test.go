package mpi_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
	"github.com/gpuaccel/gpuaccel/mpi"
)

func open(t testing.TB) *mpi.World {
	t.Helper()
	world, err := mpi.Open()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, world.Close()) })
	return world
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
	require.NoError(t, err, "lengths %v", lengths)
	require.Equal(t, world.Size(), len(got), "messages") // Len and Equal would print messages of gigabytes
	for rank := range got {
		assert.True(t, bytes.Equal(got[rank], message(rank, lengths[rank])),
			"lengths %v: rank %d has the wrong message from rank %d", lengths, world.Rank(), rank)
	}
}

func checkSum(t *testing.T, world *mpi.World, length int) {
	t.Helper()
	term := func(i int) int64 { return int64(i-3)<<33 + 1 }
	values := make([]int64, length)
	for i := range values {
		values[i] = term(i) * int64(world.Rank()+1)
	}
	require.NoError(t, world.AllSum(values))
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
		require.Equal(t, mpitest.Ranks(), world.Size())
		require.Equal(t, world.Rank(), world.LocalRank())
		require.Equal(t, world.Size(), world.LocalSize())
		assert.Equal(t, strings.Contains(world.LibraryPath(), "libmpi_abi"), world.HasStandardABI(), "the ABI of %s", world.LibraryPath())
		for _, lengths := range [][]int{{0, 0, 0}, {1, 0, 7}, {496, 497, 495}, {10000, 0, 5000}, {0, 4592, 4593}} {
			checkGather(t, world, lengths...)
		}
		for _, length := range []int{0, 1, 62, 63, 512, 1300} {
			checkSum(t, world, length)
		}
		_, err := mpi.Open()
		assert.ErrorContains(t, err, "already open")

		if world.Size() > 1 {
			assert.ErrorContains(t, world.AllSum(make([]int64, 100*world.Rank())), "rank 0 gave 0 values and rank 1 gave 100")
			if world.Rank() == 0 {
				err = world.AllSum(nil)
			} else {
				_, err = world.AllGather(nil)
			}
			assert.ErrorContains(t, err, "some ranks called AllGather")
			checkSum(t, world, 100)
		}

		defer func() {
			assert.Implements(t, (*runtime.Error)(nil), recover(), "a nil dereference must still panic after MPI has started")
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
			assert.ErrorContains(t, world.AllSum(make([]int64, 1000)), "rank 1 has left")
			_, err := world.AllGather(nil)
			assert.ErrorContains(t, err, "rank 1 has left")
		}
		assert.NoError(t, world.Close())
		assert.ErrorContains(t, world.AllSum(nil), "not open")
		_, err := mpi.Open()
		assert.ErrorContains(t, err, "cannot start again")
	})
}

func TestAFailureOfMPIIsReturned(t *testing.T) {
	if mpitest.Ranks() > 0 {
		world, err := mpi.Open()
		require.NoError(t, err)
		fmt.Printf("%v\n%v\n%v\n", world.Misuse(), world.AllSum(nil), world.Close())
		return
	}
	for _, l := range mpitest.Launchers(t) {
		t.Run(l.Name, func(t *testing.T) {
			output, _ := l.Self(t, 1, nil, "-test.run=TestAFailureOfMPIIsReturned") // a launcher may complain of MPI left running
			for _, want := range []string{"Misuse: MPI_Allgather: ", "count", "AllSum: MPI_Allgather: ", "Close: MPI was left running"} {
				assert.Contains(t, output, want)
			}
		})
	}
}

func TestAProgramThatHasStartedMPIKeepsIt(t *testing.T) {
	mpitest.Each(t, []int{2}, func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		finalise, err := mpi.StartAsProgram()
		require.NoError(t, err)
		t.Setenv("GPUACCEL_MPI_LIBRARY", "")
		first := open(t)
		checkSum(t, first, 100)
		require.NoError(t, first.Close())
		second := open(t)
		checkGather(t, second, 1000, 3)
		assert.NoError(t, finalise())
		assert.ErrorContains(t, second.AllSum(nil), "the program has finalised MPI")
	})
}

func TestAProcessWithoutALauncherIsOneRank(t *testing.T) {
	t.Setenv("GPUACCEL_MPI_LIBRARY", "")
	if !cuda.Supported {
		_, err := mpi.Open()
		assert.ErrorIs(t, err, errors.ErrUnsupported, "a build that cannot load MPI")
		return
	}
	world := open(t)
	assert.Equal(t, []int{0, 1, 0, 1}, []int{world.Rank(), world.Size(), world.LocalRank(), world.LocalSize()})
	checkGather(t, world, 1000)
	checkSum(t, world, 1000)
	assert.ErrorContains(t, new(mpi.World).AllSum(nil), "not open")
}
