import http from "node:http";
import type { AddressInfo } from "node:net";

/** A server on loopback that records the paths it is asked for. */
export async function serve(handler: http.RequestListener) {
  const requests: string[] = [];
  const server = http.createServer((request, response) => {
    requests.push(request.url!);
    handler(request, response);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  server.unref();
  return { server, port, url: `http://127.0.0.1:${port}`, requests, close };
}
