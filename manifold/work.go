package manifold

import (
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/seam"
)

func (r resolved) searchWork(queries, rows, cols int) dispatch.Work {
	work, flops := dispatch.Work{Scan: 2 * dispatch.Scan(rows, cols), Waits: 8}, 2*float64(queries)*float64(rows)*float64(cols)
	if r.metric == seam.Manhattan {
		work.ProductFlops = flops
	} else {
		work.FilterFlops = flops
	}
	return work
}

// layoutWork counts the forces of the edges that are due, whose weights add up to about 2 log2 k a row.
func (r resolved) layoutWork(rows, epochs int) dispatch.Work {
	forces := 2 * r.smoothing(0, 0).Target * float64(*r.NegativeSampleRate+2) * float64(rows) * float64(epochs)
	return dispatch.Work{Scan: forces * float64(r.NComponents+1), Waits: 10, CrossingBytes: 8 * float64(rows) * float64(r.NComponents)}
}

func (p *problem) work() dispatch.Work {
	// An epoch or a step of the spectral start takes the device about a wait, however few the rows.
	work := p.layoutWork(p.n, *p.NEpochs).Plus(dispatch.Work{Scan: 400 * float64(p.n) * float64(p.NNeighbors), Waits: 60 + float64(*p.NEpochs)/2})
	if p.given != nil {
		return work.Plus(dispatch.Work{CrossingBytes: 12 * float64(len(p.given.Rows))})
	}
	return work.Plus(p.searchWork(p.n, p.n, p.cols))
}

func (m *UMAPModel) transformWork(queries int) dispatch.Work {
	return m.settings.searchWork(queries, m.rows.Rows, m.rows.Cols).Plus(m.settings.layoutWork(queries, *m.settings.NEpochs/3).Times(0.5)).
		Plus(dispatch.Work{CrossingBytes: float64(m.rows.Bytes() + 4*len(m.embedding)), Waits: float64(*m.settings.NEpochs) / 10})
}
