// Package release has only tests, of the module as a whole: that its API keeps to its listing and its imports
// to their layers, that a program outside it builds, and that the manual's code compiles and its links resolve.
package release
