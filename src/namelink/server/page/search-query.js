// The query of a search URL. `key` selects exactly one entity, and `entity` is a name to resolve.
import { buildHash } from "./state.js";

export const buildKeyQuery = (keys) => keys.map((key) => ["key", key]);

export const buildSearchHash = (keys, filterQuery = []) =>
  buildHash("search", [...buildKeyQuery(keys), ...filterQuery]);

// An entity with no article may have the same name as another entity.
export const formatEntityLabel = ({ title, name }) => title ?? `${name} (no article)`;
