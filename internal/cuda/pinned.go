package cuda

// HoldPinned reports whether host memory lies in a pinned buffer of the program's, and if so keeps
// that buffer from being freed until release is called.
func HoldPinned(_ []byte) (release func(), ok bool) { return nil, false }
