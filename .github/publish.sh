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

# For a caller who pins an annotated tag, GitHub looks for nested "$/" workflows at the tag's object, and finds none.
if [[ $(git cat-file -t "refs/tags/$tag") != commit ]]; then
  echo "error: $tag is an annotated tag, under which GitHub cannot find our nested workflows. Delete it, and tag again with no -a, -m or -s." >&2
  exit 2
fi

gh release view "$tag" >/dev/null 2>&1 || gh release create "$tag" --verify-tag --generate-notes

# The major tag has no release of its own, which would lock it in place.
newest=$(git tag --list "$major.*" | grep -E '^v[0-9]+\.[0-9]+\.[0-9]+$' | sort --version-sort | tail -n 1)
commit=$(git rev-parse "$tag^{commit}")
if [[ $tag != "$newest" ]]; then
  echo "$major stays where it is, as $newest is newer than $tag."
  exit
fi

if git show-ref --quiet --verify "refs/tags/$major"; then
  request=(--method PATCH "repos/{owner}/{repo}/git/refs/tags/$major" -f "sha=$commit" -F force=true)
else
  request=("repos/{owner}/{repo}/git/refs" -f "ref=refs/tags/$major" -f "sha=$commit")
fi
if ! gh api --silent "${request[@]}"; then
  echo "error: $tag is released, but $major was not moved. A job's token cannot tag a commit whose workflows differ from the default branch's. Move it with your own: git push --force origin $commit:refs/tags/$major" >&2
  exit 1
fi
