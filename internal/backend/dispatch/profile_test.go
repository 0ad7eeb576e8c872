package dispatch_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func rowFor(p *accel.Profile, method string) accel.ProfileRow {
	for _, row := range p.Methods() {
		if row.Method == method {
			return row
		}
	}
	return accel.ProfileRow{}
}

func TestProfileAddsUpAMethod(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(inAuto(withGPU(t)), &p)
	captureLogs(t, slog.LevelError)
	for range 2 {
		heavy().expectRun(ctx, t, "")
		light().expectRun(ctx, t, accel.FasterOnCPU)
	}
	heavy().expectRun(accel.WithDevice(ctx, -1), t, accel.NoDevice)
	invalid := heavy()
	invalid.GPU = func(*gpu.Session) error { return data.ErrEmpty }
	_, _ = invalid.run(ctx)
	_, _ = heavy().run(accel.WithMode(accel.WithDevice(ctx, -1), accel.RequireGPU))

	row := rowFor(&p, "Spy.Fit")
	if row.GPUCalls != 3 || row.CPUCalls != 3 || row.Failures != 2 || row.GPUTime <= 0 || row.CPUTime <= 0 || row.File != "" ||
		!maps.Equal(row.Fallbacks, map[accel.Reason]int{accel.FasterOnCPU: 2, accel.NoDevice: 1}) {
		t.Errorf("wrong calls in %+v", row)
	}
	if row.UploadBytes != 2*roundTripBytes || row.DownloadBytes != 2*roundTripBytes || row.PeakDeviceBytes != roundTripBytes ||
		row.UploadTime <= 0 || row.DownloadTime <= 0 || row.UploadTime+row.DownloadTime > row.GPUTime {
		t.Errorf("wrong transfers or memory in %+v", row)
	}
}

func TestProfilesNestAndCountACallOnce(t *testing.T) {
	var process, outer, inner, sibling accel.Profile
	run := func(ctx context.Context) { light().expectRun(ctx, t, accel.Disabled) }
	plain := gputest.CPU(t)
	inOuter := accel.WithProfile(plain, &outer)
	inInner, inSibling := accel.WithProfile(inOuter, &inner), accel.WithProfile(inOuter, &sibling)

	accel.SetProfile(&process)
	defer accel.SetProfile(nil)
	run(plain)
	run(accel.WithProfile(inOuter, nil))
	run(inSibling)
	run(accel.WithProfile(accel.WithProfile(inInner, &outer), &process))
	accel.SetProfile(nil)
	run(inInner)

	for want, p := range map[int]*accel.Profile{4: &process, 2: &inner, 1: &sibling} {
		if got := rowFor(p, "Spy.Fit").CPUCalls; got != want {
			t.Errorf("a profile has %d calls, want %d", got, want)
		}
	}
	if got := rowFor(&outer, "Spy.Fit").CPUCalls; got != 4 {
		t.Errorf("the outer profile has %d calls, want 4", got)
	}
}

func TestProfileFindsTheCallingLine(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(gputest.CPU(t), &p)
	x, err := data.FromRows([][]float64{{0}, {1}, {9}})
	noError(t, err)
	_, file, above, _ := runtime.Caller(0)
	model, err := cluster.KMeans{NClusters: 2}.Fit(ctx, x)
	noError(t, err)
	for range 3 {
		_, _ = model.Predict(ctx, x)
	}
	_, _ = model.Predict(ctx, x)

	var got, want string
	for _, row := range p.Lines() {
		got += fmt.Sprintln(row.File, row.Line-above, row.Method, row.CPUCalls)
	}
	for _, row := range []string{"1 KMeans.Fit 1", "4 KMeans.Predict 3", "6 KMeans.Predict 1"} {
		want += fmt.Sprintln(file, row)
	}
	if got != want || rowFor(&p, "KMeans.Predict").CPUCalls != 4 {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if !strings.Contains(p.LineTable(), fmt.Sprintf("\nprofile_test.go:%d  KMeans.Fit", above+1)) ||
		!strings.Contains(p.MethodTable(), "\nKMeans.Fit ") {
		t.Errorf("printed\n%s%s", p.LineTable(), p.MethodTable())
	}
}

func TestProfileSeesCopiesOfAMatrix(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(gputest.GPU(t), &p)
	x, err := data.FromSlice(32, 4, make([]float64, 128))
	noError(t, err)
	resident, err := data.ToDevice(ctx, x)
	noError(t, err)
	defer resident.Close()
	for _, m := range []*data.Matrix{resident, resident, x} { // only the first moves anything
		_, err = m.ToHost(ctx)
		noError(t, err)
	}
	up, down := rowFor(&p, "ToDevice"), rowFor(&p, "ToHost")
	if up.GPUCalls != 1 || up.UploadBytes != 1024 || up.DownloadBytes != 0 || up.PeakDeviceBytes != 1024 ||
		down.GPUCalls != 1 || down.DownloadBytes != 1024 || down.UploadBytes != 0 {
		t.Errorf("got %+v and %+v", up, down)
	}
	for _, row := range p.Lines() {
		if !strings.HasSuffix(row.File, "/profile_test.go") {
			t.Errorf("%s is put down to %s", row.Method, row.File)
		}
	}
}

func TestProfileIsSafeToShareAndDoesNotGrow(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(gputest.CPU(t), &p)
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for range 50 {
				_, _ = light().run(ctx)
				clear(p.Lines()[0].Fallbacks) // a row is the reader's own
			}
		})
	}
	group.Wait()
	if rows := p.Lines(); len(rows) != 1 || rows[0].CPUCalls != 800 || rows[0].Fallbacks[accel.Disabled] != 800 {
		t.Errorf("got %+v", rows)
	}
}

func TestACallAllocatesNothingWhenNobodyWatches(t *testing.T) {
	captureLogs(t, slog.LevelWarn)
	ctx, call := gputest.CPU(t), light()
	if allocations := testing.AllocsPerRun(100, func() { _, _ = call.run(ctx) }); allocations > 0 {
		t.Errorf("%v allocations a call", allocations)
	}
}
