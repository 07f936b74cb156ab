import { type Api, ignoreMissing, isDenied, retrying } from "../host/github/api.ts";
import type { RunContext } from "../host/github/context.ts";

/** Opens every comment. Changing it would orphan the comments on open pull requests. */
export const MARKER = "<!-- et-cm33 report -->";

export interface Comment {
  id: number;
  body?: string;
  html_url: string;
}

/** A job's or an app's token is nobody, and writes as a bot. */
async function loginOf(api: Api): Promise<string | undefined> {
  try {
    return (await api.rest.users.getAuthenticated()).data.login;
  } catch (error) {
    if (isDenied(error)) return undefined;
    throw error;
  }
}

/** Oldest first. Anyone can paste the marker, so the author counts too. */
export async function ownComments(api: Api, { repo }: RunContext, number: number): Promise<Comment[]> {
  const all = await api.paginate(api.rest.issues.listComments, {
    ...repo,
    issue_number: number,
    per_page: 100,
  });
  const marked = all.filter(({ body }) => body?.startsWith(MARKER));
  const login = marked.some(({ user }) => user?.type !== "Bot") ? await loginOf(api) : undefined;
  return marked
    .filter(({ user }) => user !== null && (user.type === "Bot" || user.login === login))
    .sort((a, b) => a.id - b.id);
}

/** Creates the comment, or edits the oldest and deletes the others. */
export function writeComment(
  api: Api,
  context: RunContext,
  number: number,
  body: string,
): Promise<{ url: string; created: boolean }> {
  const { repo } = context;
  return retrying(async () => {
    const [kept, ...duplicates] = await ownComments(api, context, number);
    if (!kept) {
      const { data } = await api.rest.issues.createComment({ ...repo, issue_number: number, body });
      return { url: data.html_url, created: true };
    }
    // Two jobs that finish together each create one.
    for (const { id } of duplicates)
      await api.rest.issues.deleteComment({ ...repo, comment_id: id }).catch(ignoreMissing);
    if (kept.body !== body) await api.rest.issues.updateComment({ ...repo, comment_id: kept.id, body });
    return { url: kept.html_url, created: false };
  });
}
