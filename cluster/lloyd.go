package cluster

import "github.com/gpuaccel/gpuaccel/internal/seam"

// run is the outcome of Lloyd's algorithm from one start.
type run struct {
	centers    []float64
	labels     []int32
	inertia    float64
	iterations int
	converged  bool
}

// lloyd iterates from the given centres. Its labels and inertia belong to the final ones.
func (p problem) lloyd(centers []float64, maxIter int, tolerance float64, wantLabels bool) (r run, err error) {
	partition := p.rows.Partition(centers, p.weights)
	defer partition.Close()
	var moved float64
	for !r.converged && r.iterations < maxIter {
		if moved, err = advance(partition); err != nil {
			return r, err
		}
		// Sums are exact, so labels that repeat show as no movement at all.
		r.iterations, r.converged = r.iterations+1, moved <= tolerance
		p.report("iterating", r.iterations, maxIter)
	}
	if moved > 0 {
		if err = partition.Assign(); err != nil {
			return r, err
		}
	}
	if r.inertia, err = partition.Inertia(); err != nil {
		return r, err
	}
	if wantLabels {
		if r.labels, err = partition.Labels(); err != nil {
			return r, err
		}
	}
	r.centers, err = partition.Centers()
	return r, err
}

// advance moves each centre to its cluster's mean, and returns their summed squared movement.
func advance(partition seam.Partition) (moved float64, err error) {
	shifts, err := partition.Step()
	if err == nil {
		shifts, err = refill(partition, shifts)
	}
	if err != nil {
		return 0, err
	}
	partition.Accept()
	for _, shift := range shifts {
		moved += max(shift, 0)
	}
	return moved, nil
}

// refill gives each empty cluster one of the rows that are farthest from their own centres.
func refill(partition seam.Partition, shifts []float64) ([]float64, error) {
	var moves []seam.Relocation
	for cluster, shift := range shifts {
		if shift == seam.Empty {
			moves = append(moves, seam.Relocation{To: cluster})
		}
	}
	if len(moves) == 0 {
		return shifts, nil
	}
	farthest, err := partition.Farthest(len(moves))
	if err != nil || len(farthest) == 0 {
		return shifts, err
	}
	for i, far := range farthest {
		moves[i].Row = far.Row
	}
	return partition.Relocate(moves[:len(farthest)])
}

// tolerance scales tol by the mean variance of the columns: the inertia of a single cluster, for each
// element. As in scikit-learn, rows count alike whatever their weight, except that weightless ones
// do not count at all.
func (p problem) tolerance(tol float64) (float64, error) {
	if tol == 0 {
		return 0, nil
	}
	counted := p.n
	var presence *seam.Weights
	if p.weights != nil && p.weights.Positive < p.n {
		counted, presence = p.weights.Positive, p.weights.Presence()
	}
	whole := p.rows.Partition(make([]float64, p.cols), presence)
	defer whole.Close()
	if _, err := advance(whole); err != nil {
		return 0, err
	}
	inertia, err := whole.Inertia()
	return tol * (inertia / float64(counted) / float64(p.cols)), err
}

// assign labels the rows by fixed centres, and reads one result from that.
func assign[T any](rows seam.Rows, centers []float64, weights *seam.Weights, read func(seam.Partition) (T, error)) (result T, err error) {
	partition := rows.Partition(centers, weights)
	defer partition.Close()
	if err := partition.Assign(); err != nil {
		return result, err
	}
	return read(partition)
}
