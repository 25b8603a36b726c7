// @ts-nocheck
// What the browser keeps between visits. One that refuses storage loses only that.

const STORE = "unsent";
let opening = null;

const KEY = /^gazekit \w+ at (\/.*)$/;
const keyOf = (what) => `gazekit ${what} at ${location.pathname}`;
const forThisVisit = new Map();

export function remembered(what) {
  try {
    return forThisVisit.has(what) ? forThisVisit.get(what) : localStorage.getItem(keyOf(what));
  } catch {
    return null;
  }
}

export function remember(what, value) {
  forThisVisit.set(what, value);
  try {
    if (value === null) localStorage.removeItem(keyOf(what));
    else localStorage.setItem(keyOf(what), value);
  } catch {
    // The page asks again next time.
  }
}

/** The paths of all links for which something is remembered. */
export const rememberedLinks = () => storedKeys().map((key) => key.match(KEY)[1]);

export function forgetAll(linkPath) {
  if (linkPath === location.pathname) forThisVisit.clear();
  for (const key of storedKeys()) if (key.match(KEY)[1] === linkPath) localStorage.removeItem(key);
}

function storedKeys() {
  try {
    return Object.keys(localStorage).filter((key) => KEY.test(key));
  } catch {
    return [];
  }
}

function openDatabase() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("gazekit");
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject });
  });
}

function transactOn(database, act) {
  return new Promise((resolve, reject) => {
    const transaction = database.transaction(STORE, "readwrite");
    const request = act(transaction.objectStore(STORE));
    Object.assign(transaction, { oncomplete: () => resolve(request.result), onabort: reject });
    transaction.commit?.(); // at once, in case the page is closing
  });
}

/**
 * Resolves to the result of `act(store)`, or to undefined where that fails. Calls are carried out in order.
 * iOS closes the connection of a tab in the background, so a call that fails is tried again on a new one.
 */
async function transact(act, triesLeft = 1) {
  const used = (opening ??= openDatabase());
  try {
    return await transactOn(await used, act);
  } catch {
    if (opening === used) {
      opening = null;
      used.then((database) => database.close(), () => {});
    }
    return triesLeft ? transact(act, triesLeft - 1) : undefined;
  }
}

/** Numbered values of several kinds, for one visit. */
export class Saved {
  static async visits() {
    const keys = (await transact((store) => store.getAllKeys())) ?? [];
    return [...new Set(keys.map(([path]) => path))];
  }

  constructor(path) {
    this.path = path;
  }

  /** Resolves to whether it is stored. */
  async put(kind, number, value) {
    return Boolean(await transact((store) => store.put(value, [this.path, kind, number])));
  }

  async all(kind) {
    return (await transact((store) => store.getAll(this.#range(kind, Infinity)))) ?? [];
  }

  removeUpTo(kind, number) {
    return transact((store) => store.delete(this.#range(kind, number)));
  }

  clear() {
    return transact((store) => store.delete(IDBKeyRange.bound([this.path], [this.path, []])));
  }

  #range(kind, last) {
    return IDBKeyRange.bound([this.path, kind, -1], [this.path, kind, last]);
  }
}
