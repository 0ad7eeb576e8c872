package memres

import (
	"fmt"
	"math"
	"math/big"
	"os"
	"regexp"
	"strings"
)

const (
	kindVariable  = "GPUACCEL_MEMORY"
	limitVariable = "GPUACCEL_MEMORY_LIMIT"

	unlimited = math.MaxInt
)

var sharedManaged = Prefetch(Managed())

// namedByEnvironment returns nil if the environment names no resource.
func namedByEnvironment() Resource {
	switch value := os.Getenv(kindVariable); strings.ToLower(strings.TrimSpace(value)) {
	case "":
		return nil
	case "default":
		return Default()
	case "async":
		return sharedAsync
	case "managed":
		return sharedManaged
	default:
		return misconfigured("%s is %q; use default, async or managed", kindVariable, value)
	}
}

func environmentLimit() (int, error) {
	value := strings.TrimSpace(os.Getenv(limitVariable))
	if value == "" {
		return unlimited, nil
	}
	if bytes, ok := parseSize(value); ok {
		return bytes, nil
	}
	return 0, fmt.Errorf("memres: %s is %q; use a size of at least one byte, such as 1000000, 512MiB, 1.5GB or 64M",
		limitVariable, value)
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:b?|([kmgt])(b|ib|i|))$`)

// parseSize reads kB, MB, GB and TB as powers of 1000, and KiB or K and so on as powers of 1024.
func parseSize(text string) (bytes int, ok bool) {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, false
	}
	number, prefix, ending := parts[1], parts[2], parts[3]
	size, ok := new(big.Rat).SetString(number) // exact, where float64 would make 2.01kB 2009 bytes
	if !ok {
		return 0, false
	}
	base := big.NewRat(1024, 1)
	if ending == "b" {
		base = big.NewRat(1000, 1)
	}
	if prefix != "" {
		for range strings.Index("kmgt", prefix) + 1 {
			size.Mul(size, base)
		}
	}
	whole := new(big.Int).Quo(size.Num(), size.Denom())
	if whole.Sign() < 1 || whole.Cmp(big.NewInt(math.MaxInt)) > 0 {
		return 0, false
	}
	return int(whole.Int64()), true
}
