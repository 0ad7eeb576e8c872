package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/lightgbm"
	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/ubjson"
	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/xgboost"
	"github.com/gpuaccel/gpuaccel/internal/sys/gunzip"
)

// parse chooses the format by the content.
func parse(ctx context.Context, content []byte, options draft.Options) (_ *draft.Model, err error) {
	if startsWith(content, gunzip.Magic) {
		if content, err = decompress(ctx, content); err != nil {
			return nil, err
		}
	}
	if ubjson.IsObject(content) {
		return xgboost.ReadUBJSON(ctx, content, options)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	text = bytes.TrimSpace(text)
	switch isJSON := startsWith(text, "{"); {
	case err != nil:
		return nil, err
	case len(text) == 0:
		return nil, errors.New("the file is empty")
	case !isJSON && !lightgbm.IsModel(text):
		return nil, whyNot(text)
	case !utf8.Valid(text):
		return nil, errors.New("its text is not UTF-8, as the library wrote it; save it again in that encoding")
	case isJSON:
		return xgboost.ReadJSON(ctx, text, options)
	default:
		return lightgbm.Read(ctx, text, options)
	}
}

func decompress(ctx context.Context, file []byte) ([]byte, error) {
	limit := gunzip.UsualLimit(int64(len(file)))
	content, size, err := gunzip.Read(ctx, io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), limit)
	if err == nil && size > limit {
		err = fmt.Errorf("it would expand to more than %d MiB, so it may be damaged; if it is sound, decompress it first", limit>>20)
	}
	return content, err
}

func startsWith(content []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(content, []byte(prefix)) })
}

// whyNot names a file that people may take for one of the formats, and says how to get the right one.
func whyNot(content []byte) error {
	head := content[:min(len(content), 512)]
	holds := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	switch {
	case startsWith(head, "\x89GPUACC"):
		return errors.New("it is a model file of gpuaccel already, and needs no import")
	case startsWith(head, "\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05", "ccopy_reg\n"):
		return draft.Unsupportedf("it is a Python pickle, which only Python can run; load it there, and %s", draft.HowToSave)
	case startsWith(head, "X\n\x00", "RDX"):
		return draft.Unsupportedf("it is an R data file; load it in R, and save the model with xgb.save(model, \"model.json\") or lgb.save")
	case startsWith(head, "binf", "CONFIG-offset:") || holds("\x00gbtree") || holds("\x00gblinear") || holds("\x00dart"):
		return draft.Unsupportedf("it is in XGBoost's old binary format; load it in XGBoost 1.0 to 3.0, and call save_model(\"model.json\")")
	case startsWith(head, "booster[", "0:") || startsWith(head, "[") && holds(`"nodeid"`):
		return draft.Unsupportedf("it is the output of XGBoost's dump_model, which lacks the objective and the base score; call save_model(\"model.json\") instead")
	case startsWith(head, gunzip.Magic, "PK\x03\x04", "\x28\xb5\x2f\xfd", "\xfd7zXZ", "BZh", "\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda"):
		return fmt.Errorf("it is compressed, and not just once by gzip; decompress it, or if joblib wrote it, load it in Python and %s", draft.HowToSave)
	default:
		return draft.ErrForeign
	}
}
