package dataio

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// usualRatio is more than tables of numbers compress by.
const usualRatio = 16

// gunzip keeps what it decompresses only up to the usual ratio. Beyond that it first counts the rest, so
// that a bomb costs no memory.
func gunzip(ctx context.Context, file *io.SectionReader, budget *codec.Budget) (input, error) {
	inflate := func(use func(io.Reader) error) error {
		r, err := gzip.NewReader(bufio.NewReaderSize(cancellable{ctx: ctx, r: io.NewSectionReader(file, 0, file.Size())}, 1<<16))
		if err == nil {
			err = use(r)
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("its gzip data is truncated or damaged: %w", err)
		}
		return ctx.Err()
	}
	var content []byte
	var rest int64
	err := inflate(func(r io.Reader) (err error) {
		r = io.LimitReader(r, budget.Left()+1)
		if content, err = io.ReadAll(io.LimitReader(r, usualRatio*file.Size())); err == nil {
			rest, err = io.Copy(io.Discard, r)
		}
		return err
	})
	size := int64(len(content)) + rest
	if err == nil {
		err = budget.Spend(size, 1)
	}
	if err == nil && rest > 0 {
		content = make([]byte, size)
		err = inflate(func(r io.Reader) error {
			_, err := io.ReadFull(r, content)
			return err
		})
	}
	return inMemory(content), err
}
