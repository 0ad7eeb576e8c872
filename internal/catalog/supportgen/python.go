package main

import (
	"fmt"
	"os"
	"strings"
)

// directions gives the table's words for those of python/estimators.txt, which the module's own tests keep true.
var directions = map[string]string{"both": "both ways", "save": "into Go", "load": "out of Go"}

// readDirections returns how each class in that list crosses between Python and Go.
func readDirections(path string) (map[string]string, error) {
	list, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	crosses := map[string]string{}
	for line := range strings.Lines(string(list)) {
		name, direction, _ := strings.Cut(strings.TrimSpace(line), " ")
		if crosses[name] = directions[direction]; crosses[name] == "" {
			return nil, fmt.Errorf("%s: %q is not a class and then both, save or load", path, line)
		}
	}
	return crosses, nil
}
