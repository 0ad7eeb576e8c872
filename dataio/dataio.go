// Package dataio reads and writes matrices in files. The rest of the library never imports it.
//
// Errors name the file and the cause. Writes are atomic: a failure leaves the old file as it was.
// A pipe or a device, such as /dev/stdout, is written to in place.
package dataio
