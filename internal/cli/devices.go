package cli

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/gpuaccel/gpuaccel/accel"
)

func (b *backendChoice) setDevices(list string) error {
	b.devices = []int{}
	if strings.EqualFold(list, "all") {
		return b.checkDevices()
	}
	for field := range strings.SplitSeq(list, ",") {
		id, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || id < 0 {
			return errors.New("use all, or IDs such as 0,1; 'gpuaccel doctor' lists them")
		}
		b.devices = append(b.devices, id)
	}
	return b.checkDevices()
}

func (b *backendChoice) checkDevices() error {
	if b.devices != nil && modes[b.name] == accel.CPUOnly {
		return errors.New("--devices chooses GPUs, and --backend cpu uses none")
	}
	return nil
}

// shareMachine narrows the choice to this rank's part of its machine: one GPU, or its share of those in --devices.
func (b *backendChoice) shareMachine(rank, ranks int) {
	listed := b.devices != nil
	if modes[b.name] == accel.CPUOnly || !listed && os.Getenv("GPUACCEL_DEVICES") != "" {
		return
	}
	ids := b.devices
	if len(ids) == 0 {
		present, _ := accel.Devices() // the fit says why there are none
		for _, device := range present {
			ids = append(ids, device.ID)
		}
	}
	if len(ids) == 0 {
		return
	}
	b.devices = []int{ids[rank%len(ids)]}
	for i := rank + ranks; listed && i < len(ids); i += ranks {
		b.devices = append(b.devices, ids[i])
	}
}
