// Makes a record of the shape that a stream takes, for the reader to edit.

function exampleValue({ type, length }) {
  if (type === "BOOL") return true;
  if (type === "UNIXTIME_MICROS") return new Date().toISOString();
  if (type === "DATE") return new Date().toISOString().slice(0, 10);
  if (type === "BINARY") return btoa("test");
  if (type === "DECIMAL") return 0; // fits any precision and scale
  return type === "STRING" || type === "VARCHAR" ? "test".slice(0, length) : 1;
}

export function exampleRecord(stream, { columns }) {
  const sources = new Map(Object.entries(stream.columns ?? {}));
  const given = columns.filter((column) => !column.auto_increment && column.name !== stream.sequence?.column);
  // A field literally named "a.b" stands for that path.
  const row = Object.fromEntries(given.map((column) => [sources.get(column.name) ?? column.name, exampleValue(column)]));
  if (stream.operation_field) row[stream.operation_field] = stream.operation;
  const record = stream.envelope ? { op: "c", after: row } : row;
  return (stream.records_path?.split(".") ?? []).reduceRight((inner, key) => ({ [key]: inner }), stream.records_path ? [record] : record);
}
