// Package release has only tests: that the API keeps to its listing, and that the manual's code
// compiles and its links resolve.
package release
