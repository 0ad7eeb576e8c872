package dataio

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
)

// usualRatio is a compression ratio that tables of numbers seldom reach.
const usualRatio = 16

// gunzip decompresses a file into memory. Output beyond usualRatio times the file's size is first counted without
// being kept, and decompressed again only if the budget allows, so a decompression bomb costs no memory.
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
