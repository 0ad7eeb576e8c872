package simd

// Float is a precision that rows come in.
type Float interface{ float32 | float64 }
