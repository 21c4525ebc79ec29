export async function report(_p: string[], _o: { out?: string; json?: boolean }): Promise<void> {}
