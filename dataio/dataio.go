// Package dataio reads and writes tables and matrices in files, and makes tables of structs and maps.
// The rest of the library never imports it.
//
// CSV, JSON Lines, plain text, NumPy's .npy, SciPy's .npz and svmlight are built in. Arrow IPC and Parquet make a program larger, so [Read] and [Write]
// know them only if it imports their packages:
//
//	import (
//		_ "github.com/gpuaccel/gpuaccel/dataio/arrowio"
//		_ "github.com/gpuaccel/gpuaccel/dataio/parquetio"
//	)
//
// Errors name the file and the cause. Writes are atomic: a failure leaves the old file as it was.
// A pipe or a device, such as /dev/stdout, is written to in place.
package dataio
