#!/bin/sh
# Lists what has changed in the public Go API since a commit, and fails if that breaks a program.
# No command that can fail is in a pipe, which would hide its exit status.
set -eu
base=${1:?name the commit to compare with, as in: make apidiff BASE=v0.1.0}
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/base"
git -C "$root" archive -o "$work/base.tar" "$base"
tar -xf "$work/base.tar" -C "$work/base"
go build -C "$root/internal/dev/tools" -o "$work/apidiff" golang.org/x/exp/cmd/apidiff
module=$(go list -C "$root" -m)
(cd "$work/base" && "$work/apidiff" -m -w "$work/old" "$module")
(cd "$root" && "$work/apidiff" -m -w "$work/new" "$module")

# compare writes the changes to a file, less those of the programs, which are not for importing.
compare() {
	out=$1
	shift
	# Its standard error names every internal package.
	"$work/apidiff" -m "$@" "$work/old" "$work/new" >"$work/raw" 2>"$work/log" || { cat "$work/log" >&2; exit 2; }
	sed -E -e '/^(Inc|C)ompatible changes:$/d' -e "\\#^- (\\./|package $module/)(cmd|examples)/#d" "$work/raw" >"$out"
}
compare "$work/changes"
compare "$work/breaks" -incompatible

if [ -s "$work/breaks" ]; then
	echo "These changes break programs that were written against $base:" >&2
	cat "$work/breaks" >&2
	exit 1
fi
cat "$work/changes"
echo "The API is compatible with $base."
