#!/usr/bin/env bash
# Packs the tests, the benchmarks and the command for a Linux GPU host that has no Go.
#
#   scripts/bundle.sh [OUT.tar.xz]     by default build/bundle.tar.xz; GOARCH picks the host's processor
#
# There: tar xf bundle.tar.xz, then bundle/test.sh or bundle/benchmarks.
set -euo pipefail
out=$(realpath -m "${1:-$(dirname "$0")/../build/bundle.tar.xz}")
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
bundle=$stage/bundle
export CGO_ENABLED=0 GOOS=linux

module=$(go list -m)
# The tests that can reach a GPU, directly or through a suite, and those of the assembly, which depends on the
# host's processor. Tests of the sources and of generated files would only skip there.
go list -test -f '{{.ImportPath}} {{join .Deps " "}}' ./... |
	grep -E "^[^ ]+\.test .*$module/internal/testing/gputest|^$module/internal/num/(simd|linalg)\.test " |
	grep -vE "^$module/internal/(testing/release|estimator/gen|catalog/supportgen)\.test " |
	while read -r program _; do
		package=${program%.test}
		go test -c -ldflags='-s -w' -o "$bundle/tests/${package#"$module"/}/package.test" "$package"
	done
go build -ldflags='-s -w' -o "$bundle/" ./benchmarks ./cmd/gpuaccel
find . -name testdata -not -path './build/*' -prune -exec cp -r --parents {} "$bundle/tests" \;

cat >"$bundle/test.sh" <<'SCRIPT'
#!/usr/bin/env bash
# Runs every test program on the real GPU, with these flags, such as -test.v or -test.run=NAME.
# WRAP names a program to run each under, such as "compute-sanitizer --error-exitcode 1".
export GPUACCEL_TEST_DRIVER=real
status=0
while read -r program; do
	echo "== ${program%/*}"
	(cd "${program%/*}" && ${WRAP:-} ./package.test "$@" </dev/null) || status=1
done < <(find "$(dirname "$0")/tests" -name package.test | sort)
exit $status
SCRIPT
chmod +x "$bundle/test.sh"

mkdir -p "$(dirname "$out")"
XZ_OPT='--lzma2=preset=1,dict=192MiB,depth=4,nice=273' tar -C "$stage" -cJf "$out" bundle
echo "$out"
