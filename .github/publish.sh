#!/usr/bin/env bash
# Publishes the checked-out tag, such as v1.2.3, and moves v1 to it. Running it again is harmless.
set -euo pipefail
tag=$1
major=${tag%%.*}

version=v$(node -p 'require("./package.json").version')
if [[ $tag != "$version" ]]; then
  echo "error: The tag is $tag, and package.json says $version. Set the version, then tag again." >&2
  exit 2
fi

gh release view "$tag" >/dev/null 2>&1 || gh release create "$tag" --verify-tag --generate-notes

# The major tag has no release of its own, which would lock it in place.
newest=$(git tag --list "$major.*" | grep -E '^v[0-9]+\.[0-9]+\.[0-9]+$' | sort --version-sort | tail -n 1)
commit=$(git rev-parse "$tag^{commit}")
if [[ $tag != "$newest" ]]; then
  echo "$major stays where it is, as $newest is newer than $tag."
elif git show-ref --quiet --verify "refs/tags/$major"; then
  gh api --silent --method PATCH "repos/{owner}/{repo}/git/refs/tags/$major" -f "sha=$commit" -F force=true
else
  gh api --silent "repos/{owner}/{repo}/git/refs" -f "ref=refs/tags/$major" -f "sha=$commit"
fi
