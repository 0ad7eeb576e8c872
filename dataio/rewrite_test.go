package dataio_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/dataio"
)

func TestNumbersAreStillNumbersInAnotherFormat(t *testing.T) {
	const text = "month;label;large;mixed;flag;local\n01;+1;1e5;TRUE;TRUE;007\n12;-1;2e30;2;FALSE;1.234,5\n"
	decimals, err := readTable(t, "testdata/tables/types.parquet").Select("signed_decimal", "bool")
	require.NoError(t, err)
	for want, table := range map[string]*dataio.Table{
		"month,label,large,mixed,flag,local\n01,+1,1e5,1,1,7\n12,-1,2e30,2,0,1234.5\n": parseTable(t, t.TempDir(), []byte(text)),
		"signed_decimal,bool\n-2.00,1\n0.00,0\n100.00,1\n":                             decimals,
	} {
		dir := t.TempDir()
		for _, name := range []string{"x.csv", "x.parquet", "x.arrow"} {
			require.NoError(t, dataio.Write(t.Context(), filepath.Join(dir, name), table))
			assert.Equal(t, show(table, nil), show(readTable(t, filepath.Join(dir, name)), nil), name)
		}
		assert.Equal(t, want, string(fileBytes(t, filepath.Join(dir, "x.csv"))))
	}
}

func TestWritingRoundsNoIdentifier(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.parquet")
	require.NoError(t, dataio.Write(t.Context(), path, parseTable(t, t.TempDir(), []byte("id,month\n9007199254740993,01\n7,NA\n"))))
	assert.Equal(t, "id:category[9007199254740993 7] month:number[1 _]", describe(readTable(t, path).MatrixWithSchema()))
}
