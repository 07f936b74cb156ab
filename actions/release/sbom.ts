import type { Component } from "../firmware/build-record.ts";
import type { Files } from "../formats/zip.ts";
import { sha256 } from "../host/hash.ts";
import { productVersion } from "../host/product.ts";
import type { Manifest } from "./manifest.ts";

export const SBOM_FILE = "sbom.cdx.json";

function packageUrl({ url = "", commit, version }: Component): string | undefined {
  const repository = /^https:\/\/github\.com\/([\w.-]+\/[\w.-]+?)(\.git)?\/?$/.exec(url)?.[1];
  const revision = commit ?? version;
  return repository && revision && `pkg:github/${repository.toLowerCase()}@${encodeURIComponent(revision)}`;
}

function library(component: Component): object {
  const { name, version, commit, url, license } = component;
  return {
    type: "library",
    name,
    version: version ?? commit,
    purl: packageUrl(component),
    licenses: license && [{ expression: license }],
    externalReferences:
      url && URL.canParse(url) ? [{ type: commit ? "vcs" : "website", url: new URL(url).href }] : undefined,
    pedigree: commit && { commits: [{ uid: commit }] },
  };
}

/** A version 8 UUID, which leaves its bits to the maker. A random one would change the bundle's bytes. */
function serialNumberOf(content: object): string {
  const digits = /^(.{8})(.{4})(.{3})(.{3})(.{12}).*/;
  return `urn:uuid:${sha256(JSON.stringify(content)).replace(digits, "$1-$2-8$3-8$4-$5")}`;
}

/** A CycloneDX 1.6 document. `files` holds those that the manifest names. */
export function sbomOf(manifest: Manifest, components: readonly Component[], files: Files): object {
  const hashes = (name: string): object[] => [{ alg: "SHA-256", content: sha256(files.get(name) ?? "") }];
  const parts = [
    ...manifest.files.models.map((name) => ({ type: "machine-learning-model", name, hashes: hashes(name) })),
    ...components.map(library),
  ].map((part, index) => ({ "bom-ref": `component-${index + 1}`, ...part }));
  const content = {
    version: 1,
    metadata: {
      tools: { components: [{ type: "application", name: "et-cm33", version: productVersion() }] },
      component: {
        "bom-ref": "firmware",
        type: "firmware",
        name: manifest.name,
        version: manifest.version,
        hashes: hashes(manifest.files.elf),
        properties: [{ name: "et-cm33:variant", value: manifest.variant }],
      },
    },
    components: parts,
    dependencies: [{ ref: "firmware", dependsOn: parts.map((part) => part["bom-ref"]) }],
    // The user's own sources may hold third-party code that no build record shows.
    compositions: [{ aggregate: "unknown", assemblies: ["firmware"] }],
  };
  return { bomFormat: "CycloneDX", specVersion: "1.6", serialNumber: serialNumberOf(content), ...content };
}
