// Package hostmemory reads how much memory the machine has.
package hostmemory

import "golang.org/x/sys/unix"

// Total returns the bytes of memory and swap, or zero if they are unknown. Linux refuses a larger allocation, and
// the Go runtime then ends the process.
func Total() float64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return (float64(info.Totalram) + float64(info.Totalswap)) * float64(info.Unit)
}
