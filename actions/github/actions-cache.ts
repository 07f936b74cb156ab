import type { RemoteCache } from "../host/cache/remote.ts";

/** The toolkit's cache client is large, so it loads only when the tool cache has missed. */
export const actionsCache: RemoteCache = {
  async restore(folder, key, olderKeyPrefixes) {
    const cache = await import("@actions/cache");
    return (
      cache.isFeatureAvailable() && (await cache.restoreCache([folder], key, olderKeyPrefixes)) !== undefined
    );
  },
  async save(folder, key) {
    const cache = await import("@actions/cache");
    if (cache.isFeatureAvailable()) await cache.saveCache([folder], key);
  },
};
