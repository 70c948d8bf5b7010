// Store the texts and their corrections in the browser's IndexedDB, one record for each text.

const finished = (request, event) =>
  new Promise((resolve, reject) => {
    request.addEventListener(event, () => resolve(request.result));
    request.onerror = request.onabort = () => reject(request.error);
  });

/** `onElsewhere` is called when another tab has written to the same store. */
export async function openStore(name, onElsewhere) {
  const opening = indexedDB.open(name);
  opening.onupgradeneeded = () =>
    opening.result.createObjectStore("texts", { keyPath: "key", autoIncrement: true });
  const database = await finished(opening, "success");
  const tabs = Object.assign(new BroadcastChannel(name), { onmessage: onElsewhere });

  async function write(change) {
    const transaction = database.transaction("texts", "readwrite");
    const outcome = change(transaction.objectStore("texts"));
    transaction.commit();
    await finished(transaction, "complete").catch((error) => {
      throw new Error(`This browser could not save that (${error?.name}). Download your work now.`);
    });
    tabs.postMessage("written");
    return outcome;
  }

  return {
    all: () => finished(database.transaction("texts").objectStore("texts").getAll(), "success"),
    async add(items) {
      const requests = await write((texts) => items.map((item) => texts.add(item)));
      return items.map((item, place) => ({ ...item, key: requests[place].result }));
    },
    put: (item) => write((texts) => texts.put(item)),
    remove: (item) => write((texts) => texts.delete(item.key)),
    clear: () => write((texts) => texts.clear()),
  };
}
