import path from "node:path";
import { type GitSettings, mirrored } from "../host/git.ts";

const GITHUB = "https://github.com/";

function hostOf(address: string): string | undefined {
  return /^https?:\/\/(?:[^/]*@)?([^/]+)/.exec(address)?.[1];
}

/**
 * One build reaches many hosts, and there is one token. It goes to the mirror and to the hosts of
 * the forks that the user named, or else to GitHub. Any other host would learn it, and refuse it.
 */
export function gitSettingsFor<Settings extends GitSettings & { sdkManifest?: string; source?: string }>(
  url: string,
  settings: Settings,
): Settings {
  const { sdkManifest, source, gitMirror } = settings;
  const isCheckout = source !== undefined && path.isAbsolute(source);
  const named = [sdkManifest ?? [], isCheckout ? [] : (source ?? [])].flat();
  const trusted = gitMirror === undefined ? (named.length > 0 ? named : [GITHUB]) : [gitMirror];
  return trusted.map(hostOf).includes(hostOf(mirrored(url, gitMirror)))
    ? settings
    : { ...settings, gitToken: undefined };
}
