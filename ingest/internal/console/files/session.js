// The token. It lasts as long as the tab, and is no cookie, so no other site's request can carry it.

const storageKey = "kudu-gateway-token";

function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Storage is switched off: the token lasts until a reload.
  }
}

export const session = {
  token: stored((storage) => storage.getItem(storageKey)),
  /** Set while the node wants a token, to `{ reason }`. */
  locked: null,
};

function change(token, locked) {
  Object.assign(session, { token, locked });
  stored((storage) => (token ? storage.setItem(storageKey, token) : storage.removeItem(storageKey)));
  dispatchEvent(new Event("sessionchange"));
}

export const signIn = (token) => change(token, null);
export const signOut = (reason) => change(null, { reason });
