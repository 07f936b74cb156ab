/** What a job has to say, in each of the forms that a step or the pipeline passes on. */
export interface JobReport<Document extends object = object> {
  /** What `--format json` prints, less `schemaVersion`. */
  document: Document;
  /** What a person reads on stdout or in the job log. */
  text: string;
  /** Markdown for the job summary. */
  summary?: string;
  /** Set when the job has a full report to give and still fails. */
  failure?: { message: string; exitCode: 1 | 2 };
}
