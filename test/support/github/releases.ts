import {
  type Asset,
  digestOf,
  invalid,
  NOT_FOUND,
  page,
  type Release,
  type Request,
  type Route,
  type State,
} from "./state.ts";

const LOCKED = { status: 422, body: { message: "Cannot change the assets of an immutable release." } };

export function releaseRoutes(state: State): Route[] {
  const releaseOf = (id: string) => state.releases.find((release) => release.id === Number(id));
  const ownerOf = (id: string) =>
    state.releases.find(({ assets }) => assets.some((asset) => asset.id === Number(id)));
  const isLocked = (release: Release) => state.immutableReleases && !release.draft;
  const shownAsset = ({ content, ...asset }: Asset) => ({
    ...asset,
    size: content.length,
    digest: asset.state === "uploaded" ? digestOf(content) : null,
  });
  const shown = ({ url }: Request, release: Release) => ({
    ...release,
    assets: release.assets.map(shownAsset),
    immutable: isLocked(release),
    html_url: `${url.origin}/user/project/releases/tag/${release.tag_name}`,
    upload_url: `${url.origin}/uploads/releases/${release.id}/assets{?name,label}`,
  });

  return [
    [
      "GET ~/releases",
      "contents:read",
      (request) =>
        page(
          state,
          request,
          state.releases.toReversed().map((release) => shown(request, release)),
        ),
    ],
    [
      "GET ~/releases/tags/*",
      "contents:read",
      (request, tag) => {
        const release = state.releases.find(({ tag_name, draft }) => tag_name === tag && !draft);
        return release ? { body: shown(request, release) } : NOT_FOUND;
      },
    ],
    [
      "GET ~/releases/*",
      "contents:read",
      (request, id) => (releaseOf(id) ? { body: shown(request, releaseOf(id)!) } : NOT_FOUND),
    ],
    [
      "POST ~/releases",
      "contents:write",
      (request) => {
        // Drafts may share a tag.
        if (state.releases.some(({ tag_name, draft }) => tag_name === request.json.tag_name && !draft))
          return invalid("tag_name", "already_exists");
        const release = {
          id: state.nextId(),
          body: "",
          draft: false,
          prerelease: false,
          assets: [],
          ...request.json,
        };
        state.releases.push(release);
        return { status: 201, body: shown(request, release) };
      },
    ],
    [
      "PATCH ~/releases/*",
      "contents:write",
      (request, id) => ({ body: shown(request, Object.assign(releaseOf(id)!, request.json)) }),
    ],
    [
      "POST /uploads/releases/*/assets",
      "contents:write",
      ({ url, body }, id) => {
        const [release, name] = [releaseOf(id)!, url.searchParams.get("name")!];
        if (isLocked(release)) return LOCKED;
        if (release.assets.some((asset) => asset.name === name)) return invalid("name", "already_exists");
        release.assets.push({ id: state.nextId(), name, content: body, state: "uploaded" });
        return { status: 201, body: shownAsset(release.assets.at(-1)!) };
      },
    ],
    [
      "GET ~/releases/assets/*",
      "contents:read",
      ({ headers }, id) => {
        const asset = ownerOf(id)?.assets.find((candidate) => candidate.id === Number(id));
        if (!asset) return NOT_FOUND;
        return headers.accept === "application/octet-stream"
          ? { headers: { "content-type": headers.accept }, body: asset.content }
          : { body: shownAsset(asset) };
      },
    ],
    [
      "DELETE ~/releases/assets/*",
      "contents:write",
      (_, id) => {
        const release = ownerOf(id);
        if (!release) return NOT_FOUND;
        if (isLocked(release)) return LOCKED;
        release.assets = release.assets.filter((asset) => asset.id !== Number(id));
        return { status: 204 };
      },
    ],
  ];
}
