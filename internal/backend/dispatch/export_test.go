package dispatch

// ForgetWarnings makes each reason warn again.
func ForgetWarnings() { warned.Clear() }
